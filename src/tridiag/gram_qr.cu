// One thread block factors the Gram matrix, with a barrier for each column. That latency is the bound. In the
// solves a thread takes a row.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "tridiag/gram_steps.hpp"

namespace eig::impl {

namespace {

constexpr int kMostFactorThreads = 512, kSolveThreads = 128;

template <class T>
__global__ void __launch_bounds__(kMostFactorThreads, 1)
    gram_kernel(const __grid_constant__ GramPass<T> pass) {
  __shared__ GramFactors<T, BlockLanes> factors;
  factors.run(pass, dynamic_shared<T>());
}

// The first block makes t, and the others take the leaf's rows.
template <class T>
__global__ void __launch_bounds__(kSolveThreads) solve_kernel(const __grid_constant__ GramPass<T> pass) {
  const RowSolve<T> of_leaf = RowSolve<T>::of_leaf(pass);
  const bool makes_t = blockIdx.x == 0;
  if (makes_t ? of_leaf.also.empty() : of_leaf.to.empty()) return;
  const Index i = (makes_t ? 0 : Index{blockIdx.x - 1} * kSolveThreads) + thread_index();
#pragma unroll 1
  for (int which = 0; which < (makes_t ? 2 : 1); ++which) {
    RowSolve<T> rows = makes_t ? RowSolve<T>::of_t(pass, which) : of_leaf;
    __syncthreads();
#pragma unroll 8
    for (int k = thread_index(); k < pass.edge() * pass.edge() * kBytes<T> / kBytes<int4>; k += kSolveThreads)
      dynamic_shared<int4>()[k] = __ldg(reinterpret_cast<const int4*>(rows.triangle) + k);
    __syncthreads();
    rows.triangle = dynamic_shared<T>();
    if (i < rows.to.rows) rows.solve(i);
  }
}

}  // namespace

template <class T>
void FactorGram<T>::gpu(const Gpu& gpu) const {
  const int threads = kMostFactorThreads * pass.edge() / kLeafColumns;
  launch(gpu, gram_kernel<T>, {1, threads, pass.work_size(pass.width()) * kBytes<T>}, pass);
}

template <class T>
void SolveRows<T>::gpu(const Gpu& gpu) const {
  const Index blocks = ceil_div(pass.leaf.a.rows, kSolveThreads) + 1;
  launch(gpu, solve_kernel<T>, {blocks, kSolveThreads, pass.edge() * pass.edge() * kBytes<T>}, pass);
}

EIG_INSTANTIATE_GPU(FactorGram)
EIG_INSTANTIATE_GPU(SolveRows)

}  // namespace eig::impl
