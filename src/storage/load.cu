#include "backend/cuda/launch.cuh"
#include "backend/cuda/warp.cuh"
#include "storage/load.hpp"

namespace eig::impl {

namespace {

constexpr int kThreads = 256;

// A block takes a column. Bound by memory bandwidth.
template <class T>
__global__ void __launch_bounds__(kThreads) scan_kernel(ScanColumns<T> op) {
  __shared__ ColumnScan by_thread[kThreads];
  const Vector<T> column = op.a.column(blockIdx.x);
  Real<T> largest = 0;
  Index bad = column.size;
#pragma unroll 4
  for (Index i = thread_index(); i < column.size; i += kThreads) {
    const T entry = column[i];
    const Real<T> re = real(entry), im = imag(entry);
    if (isfinite(re)) largest = fmax(largest, fabs(re));
    if (isfinite(im)) largest = fmax(largest, fabs(im));
    if (!isfinite(re) || !isfinite(im)) bad = lesser(bad, i);
  }
  ColumnScan& mine = by_thread[thread_index()];
  mine = {largest, bad};
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread_index() >= half) continue;
    const ColumnScan other = by_thread[thread_index() + half];
    mine = {fmax(mine.largest, other.largest), lesser(mine.first_bad_row, other.first_bad_row)};
  }
  if (thread_index() == 0) op.scans[blockIdx.x] = mine;
}

}  // namespace

template <class T>
void ScanColumns<T>::gpu(const Gpu& gpu) const {
  launch(gpu, scan_kernel<T>, {a.columns, kThreads}, *this);
}

EIG_INSTANTIATE_GPU(ScanColumns)
EIG_INSTANTIATE_ENTRYWISE(Rescale)

}  // namespace eig::impl
