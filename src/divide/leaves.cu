// A block takes a leaf, and a thread one 2 x 2 block of it in each round of rotations. The latency of finding
// a rotation bounds it.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "divide/jacobi.hpp"

namespace eig::impl {

namespace {

constexpr int kThreads = kLargestLeaf * kLargestLeaf / 4;

__global__ void __launch_bounds__(kThreads) leaves_kernel(Leaves leaves, RoundRobin turn) {
  __shared__ JacobiLeaf leaf;
  if (turn.takes(blockIdx.x)) leaf.solve<BlockLanes>(leaves, blockIdx.x);
}

}  // namespace

void SolveLeaves::gpu(const Gpu& gpu) const {
  launch(gpu, leaves_kernel, {leaves.level.nodes(), kThreads}, leaves, turn);
}

}  // namespace eig::impl
