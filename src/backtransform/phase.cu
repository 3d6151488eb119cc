// A block takes a column. Each thread finds the largest of its entries, and only those that tie with the
// column's largest read theirs again. Memory bandwidth bounds it.
#include "backtransform/phase.hpp"
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"

namespace eig::impl {

namespace {

constexpr int kThreads = 1024;

// Every thread of the block calls this, and gets the greatest x.
__device__ double block_max(double x) {
  __shared__ double by_warp[kThreads / kWarp];
  const auto warp_max = [](double y) {
    for (int mask = kWarp / 2; mask > 0; mask /= 2) y = fmax(y, shuffle_xor(y, mask));
    return y;
  };
  x = warp_max(x);
  __syncthreads();
  if (lane_index() == 0) by_warp[warp_index()] = x;
  __syncthreads();
  return warp_max(by_warp[lane_index()]);
}

template <class T>
__global__ void __launch_bounds__(kThreads) phase_kernel(FixPhases<T> op) {
  const Vector<T> u = op.x.column(blockIdx.x);
  double own_largest = 0;
#pragma unroll 4
  for (Index i = thread_index(); i < u.size; i += kThreads) own_largest = fmax(own_largest, modulus(u[i]));
  const double least = op.kTie * block_max(own_largest);

  Index first = own_largest < least ? u.size : thread_index();
  while (first < u.size && modulus(u[first]) < least) first += kThreads;
  const auto pivot = static_cast<Index>(-block_max(-static_cast<double>(first)));
  const Wide<T> factor = op.factor_for(u[pivot]);
  __syncthreads();
  if (!kIsComplex<T> && real(factor) > 0) return;
#pragma unroll 4
  for (Index i = thread_index(); i < u.size; i += kThreads) u[i] = op.turned(u[i], factor, i == pivot);
}

}  // namespace

template <class T>
void FixPhases<T>::gpu(const Gpu& gpu) const {
  launch(gpu, phase_kernel<T>, {x.columns, kThreads}, *this);
}

EIG_INSTANTIATE_GPU(FixPhases)

}  // namespace eig::impl
