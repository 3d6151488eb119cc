// Memory bandwidth bounds these kernels. A thread block takes one cluster, or measures a few vectors, which
// then share each entry of the band that it reads.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "iteration/operations.hpp"

namespace eig::impl {

namespace {

constexpr int kThreads = 256;
template <class W>
constexpr int kMeasuredAtOnce = 8 / kParts<W>;

// A thread always takes the same rows, so it reads only what it has written itself.
template <class W>
__global__ void __launch_bounds__(kThreads) orthonormalize_kernel(Orthonormalize<W> op) {
  const auto dot = [](Vector<W> a, Vector<W> b) {
    W sum{};
#pragma unroll 4
    for (Index i = thread_index(); i < a.size; i += kThreads) sum = multiply_add(conj(a[i]), b[i], sum);
    return block_sum(sum);
  };
  const auto update = [](Vector<W> a, W of_a, Vector<W> b, double of_b) {
    for (Index i = thread_index(); i < a.size; i += kThreads) b[i] = multiply_add(of_a, a[i], of_b * b[i]);
  };
  op.treat(op.clusters[blockIdx.x], dot, update);
}

template <class W>
__global__ void __launch_bounds__(kThreads) measure_kernel(MeasureVectors<W> op) {
  constexpr int kCount = kMeasuredAtOnce<W>, kB = kIterationBand;
  __shared__ W near[kCount][kThreads + 2 * kB];
  const Index n = op.band.n(), first = Index{blockIdx.x} * kCount;
  const auto job = [&](int v) { return op.jobs[lesser(first + v, op.jobs.size - 1)]; };
  const int me = thread_index() + kB;

  double along[kCount] = {}, squares[kCount] = {};
  for (Index top = 0; top < n; top += kThreads) {
    __syncthreads();
#pragma unroll
    for (int v = 0; v < kCount; ++v) {
      for (int k = thread_index(); k < kThreads + 2 * kB; k += kThreads) {
        const Index i = top + k - kB;
        near[v][k] = i >= 0 && i < n ? op.x(i, job(v).column) : W{};
      }
    }
    __syncthreads();
    const Index i = top + thread_index();
    if (i >= n) continue;
    W y[kCount];
#pragma unroll
    for (int v = 0; v < kCount; ++v) y[v] = (real(op.band.diagonals(i, 0)) - job(v).shift) * near[v][me];
#pragma unroll 8
    for (int k = 1; k <= kB; ++k) {
      const W left = i >= k ? op.band.diagonals(i - k, k) : W{}, right = conj(op.band.diagonals(i, k));
#pragma unroll
      for (int v = 0; v < kCount; ++v)
        y[v] = multiply_add(left, near[v][me - k], multiply_add(right, near[v][me + k], y[v]));
    }
#pragma unroll
    for (int v = 0; v < kCount; ++v) {
      along[v] += real(conj(near[v][me]) * y[v]);
      squares[v] += abs2(y[v]);
    }
  }
#pragma unroll
  for (int v = 0; v < kCount; ++v) {
    const double sum = block_sum(along[v]), square = block_sum(squares[v]);
    if (thread_index() == 0 && first + v < op.jobs.size) op.record(first + v, sum, square);
  }
}

}  // namespace

template <class W>
void Orthonormalize<W>::gpu(const Gpu& gpu) const {
  launch(gpu, orthonormalize_kernel<W>, {clusters.size, kThreads}, *this);
}

template <class W>
void MeasureVectors<W>::gpu(const Gpu& gpu) const {
  launch(gpu, measure_kernel<W>, {ceil_div(jobs.size, kMeasuredAtOnce<W>), kThreads}, *this);
}

#define EIG_ITERATION_FOR(W)        \
  EIG_GPU_FOR(Orthonormalize, W)    \
  EIG_GPU_FOR(MeasureVectors, W)    \
  EIG_ENTRYWISE_FOR(FillStart, W)   \
  EIG_ENTRYWISE_FOR(SwapColumns, W) \
  EIG_ENTRYWISE_FOR(KeepStrictUpper, W)
EIG_ITERATION_FOR(double)
EIG_ITERATION_FOR(Complex128)
EIG_INSTANTIATE_ENTRYWISE(LayOutRows)
template void run_entrywise_on_gpu(const Gpu&, const ConvertEntries<float, double>&);
template void run_entrywise_on_gpu(const Gpu&, const ConvertEntries<double, float>&);
template void run_entrywise_on_gpu(const Gpu&, const ConvertEntries<double, double>&);
template void run_entrywise_on_gpu(const Gpu&, const ConvertEntries<Complex64, Complex128>&);
template void run_entrywise_on_gpu(const Gpu&, const ConvertEntries<Complex128, Complex64>&);
template void run_entrywise_on_gpu(const Gpu&, const ConvertEntries<Complex128, Complex128>&);

}  // namespace eig::impl
