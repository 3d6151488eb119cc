// A warp takes one position, and its lanes stride over the merge's poles. A block's warps read the same poles
// at about the same time, so FP64 divisions bound it, not memory.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "divide/secular_steps.hpp"

namespace eig::impl {

namespace {

constexpr int kWarpsPerBlock = 8;

struct WarpLanes {
  static constexpr int kCount = kWarp;
  __device__ static int index() { return lane_index(); }
  __device__ static double sum(double x) { return warp_sum(x); }
  __device__ static double product(double x) {
    for (int mask = kWarp / 2; mask > 0; mask /= 2) x *= shuffle_xor(x, mask);
    return x;
  }
};

template <SecularStep kStep>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarp) secular_kernel(Secular secular, RoundRobin turn) {
  const Index position = Index{blockIdx.x} * kWarpsPerBlock + warp_index();
  if (position < secular.level.n) solve_position<WarpLanes, kStep>(secular, turn, position);
}

}  // namespace

void SolveSecular::gpu(const Gpu& gpu) const {
  const auto kernel = step == SecularStep::roots     ? secular_kernel<SecularStep::roots>
                      : step == SecularStep::weights ? secular_kernel<SecularStep::weights>
                                                     : secular_kernel<SecularStep::vectors>;
  launch(gpu, kernel, {ceil_div(secular.level.n, kWarpsPerBlock), kWarpsPerBlock * kWarp}, secular, turn);
}

}  // namespace eig::impl
