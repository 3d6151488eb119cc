#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "storage/profile.hpp"

namespace eig::impl {

namespace {

constexpr int kThreads = 256;

// A block takes a column. Memory bandwidth bounds it, as few entries raise their row's exponent.
template <class T>
__global__ void __launch_bounds__(kThreads) scan_kernel(ScanColumns<T> op) {
  __shared__ ColumnScan by_thread[kThreads];
  const Index j = blockIdx.x;
  ColumnScan scan = op.empty_scan(j);
#pragma unroll 4
  for (Index i = thread_index(); i < op.block.rows; i += kThreads) {
    int* const row = &op.row_exponents[op.top + i];
    const int seen = load_fresh(row), exponent = op.add(i, j, scan);
    if (exponent > seen) atomicMax(row, exponent);
  }
  ColumnScan& mine = by_thread[thread_index()];
  mine = scan;
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread_index() >= half) continue;
    const ColumnScan other = by_thread[thread_index() + half];
    mine = {mine.diagonal, greater(mine.exponent, other.exponent),
            lesser(mine.first_bad_row, other.first_bad_row), greater(mine.last_row, other.last_row)};
  }
  if (thread_index() == 0) op.scans[op.top + j] = mine;
}

}  // namespace

template <class T>
void ScanColumns<T>::gpu(const Gpu& gpu) const {
  launch(gpu, scan_kernel<T>, {block.columns, kThreads}, *this);
}

EIG_INSTANTIATE_GPU(ScanColumns)
EIG_INSTANTIATE_ENTRYWISE(Rescale)

}  // namespace eig::impl
