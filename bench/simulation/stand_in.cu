#include "device/cuda/launch.cuh"
#include "simulation/stand_in.hpp"

namespace eig::bench {

namespace {

constexpr int kThreads = 512;

__device__ std::int64_t now() {
  std::int64_t nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

template <class R>
__global__ void __launch_bounds__(kThreads) stand_in_kernel(StandIn<R> op) {
  const std::int64_t start = now(), deadline = op.wait.deadline(start);
  for (Index i = Index{blockIdx.x} * kThreads + threadIdx.x; i < op.data.size;
       i += Index{gridDim.x} * kThreads)
    op.write(i);
  __syncthreads();
  if (threadIdx.x != 0) return;
  while (now() < deadline) {
  }
  if (blockIdx.x == 0) op.wait.note(start, now());
}

}  // namespace

// Its shared memory keeps other work off its multiprocessors, as NCCL's registers do.
template <class R>
void StandIn<R>::gpu(const impl::Gpu& gpu) const {
  impl::launch(gpu, stand_in_kernel<R>, {blocks, kThreads, gpu.traits->shared_bytes * 3 / 4}, *this);
}

template void StandIn<float>::gpu(const impl::Gpu&) const;
template void StandIn<double>::gpu(const impl::Gpu&) const;

}  // namespace eig::bench

namespace eig::impl {

EIG_ENTRYWISE_FOR(bench::FillWithNoise, float)
EIG_ENTRYWISE_FOR(bench::FillWithNoise, double)

}  // namespace eig::impl
