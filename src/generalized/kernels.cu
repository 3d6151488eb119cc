#include "device/cuda/launch.cuh"
#include "generalized/factor_square.hpp"
#include "generalized/factor_writer.hpp"
#include "generalized/standard_form.hpp"

namespace eig::impl {

namespace {

constexpr int kOrder = CholeskyLeaf<float>::kOrder, kThreads = kOrder * kOrder;

// In the one block, thread (i, j) keeps entry (i, j) in a register. Two barriers a column bound its speed.
template <class T>
__global__ void __launch_bounds__(kThreads) cholesky_leaf_kernel(CholeskyLeaf<T> op) {
  __shared__ T column[kOrder];
  __shared__ Real<T> root;
  const int i = static_cast<int>(threadIdx.x) % kOrder, j = static_cast<int>(threadIdx.x) / kOrder;
  const int n = static_cast<int>(op.a.rows);
  const bool lower = j <= i && i < n;
  T entry = lower ? op.a(i, j) : T{};
  for (int k = 0; k < n; ++k) {
    if (i == k && j == k) {
      if (!(real(entry) > 0) && op.minor[0] == 0) op.minor[0] = op.first + k + 1;
      root = std::sqrt(real(entry));
      entry = root;
    }
    __syncthreads();
    if (lower && j == k && i > k) column[i] = entry = entry / root;
    __syncthreads();
    if (lower && j > k) entry -= column[i] * conj(column[j]);
  }
  if (i < n && j < n) op.a(i, j) = entry;
}

}  // namespace

template <class T>
void CholeskyLeaf<T>::gpu(const Gpu& gpu) const {
  launch(gpu, cholesky_leaf_kernel<T>, {1, kThreads}, *this);
}

EIG_INSTANTIATE_GPU(CholeskyLeaf)
EIG_INSTANTIATE_ENTRYWISE(PlaceFactor)
EIG_INSTANTIATE_ENTRYWISE(Symmetrize)

}  // namespace eig::impl
