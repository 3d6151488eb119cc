// Launching kernels. Grids are one-dimensional, because the other two dimensions stop at 65,535.
#pragma once

#include "device/cuda/gpu.hpp"

namespace eig::impl {

struct Grid {
  Index blocks;
  int threads;
  Index shared_bytes = 0;
  bool cooperative = false;  // All blocks run at once, so they may wait for one another.
};

template <class... Parameters, class... Arguments>
void launch(const Gpu& gpu, void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  if (grid.blocks <= 0) return;
  if (grid.shared_bytes > 0) {
    // The limit is per kernel and device, and ranks may share a card: always ask for the same, the most.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
    const Index most = gpu.traits->shared_bytes - static_cast<Index>(attributes.sharedSizeBytes);
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               narrow(most, "shared bytes")),
          "cudaFuncSetAttribute");
  }
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeCooperative;
  attribute.val.cooperative = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(narrow(grid.blocks, "blocks")));
  config.blockDim = dim3(static_cast<unsigned>(grid.threads));
  config.dynamicSmemBytes = static_cast<std::size_t>(grid.shared_bytes);
  config.stream = gpu.stream;
  config.attrs = &attribute;
  config.numAttrs = grid.cooperative ? 1 : 0;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "a kernel launch");
}

// A block takes kEntrywiseRows rows of one column.
constexpr int kEntrywiseThreads = 256, kEntrywiseRows = 4 * kEntrywiseThreads;

template <class Op>
__global__ void __launch_bounds__(kEntrywiseThreads)
    entrywise_kernel(Op op, Index rows, unsigned per_column) {
  const Index j = blockIdx.x / per_column,
              top = Index{blockIdx.x % per_column} * kEntrywiseRows + threadIdx.x;
#pragma unroll
  for (int k = 0; k < kEntrywiseRows; k += kEntrywiseThreads) {
    if (top + k < rows) op(top + k, j);
  }
}

template <class Op>
void run_entrywise_on_gpu(const Gpu& gpu, const Op& op) {
  const Extent extent = op.extent();
  if (extent.rows <= 0) return;
  const Index per_column = ceil_div(extent.rows, kEntrywiseRows);
  launch(gpu, entrywise_kernel<Op>, {per_column * extent.columns, kEntrywiseThreads}, op, extent.rows,
         narrow<unsigned>(per_column, "blocks"));
}

}  // namespace eig::impl
