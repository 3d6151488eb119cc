// A block takes a leaf, and a thread one 2 x 2 block of it in each round of rotations. The latency of finding
// a rotation bounds it.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "divide/jacobi.hpp"

namespace eig::impl {

namespace {

struct BlockLanes {
  static constexpr int kCount = kLargestLeaf * kLargestLeaf / 4;
  __device__ static int index() { return thread_index(); }
  __device__ static bool any(bool mine) { return __syncthreads_or(mine) != 0; }
};

__global__ void __launch_bounds__(BlockLanes::kCount) leaves_kernel(Leaves leaves, RoundRobin turn) {
  __shared__ JacobiLeaf leaf;
  if (turn.takes(blockIdx.x)) leaf.solve<BlockLanes>(leaves, blockIdx.x);
}

}  // namespace

void SolveLeaves::gpu(const Gpu& gpu) const {
  launch(gpu, leaves_kernel, {leaves.level.nodes(), BlockLanes::kCount}, leaves, turn);
}

}  // namespace eig::impl
