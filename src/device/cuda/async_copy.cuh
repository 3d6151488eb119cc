// Copies into shared memory that run beside the arithmetic, and ways to wait for them.
// Cards before compute capability 8.0 lack these, and DeviceTraits::fp64_tensor_cores rules such cards out.
#pragma once

#include <cstdint>

#include "device/cuda/warp.cuh"

#if __CUDA_ARCH__ >= 800
#define EIG_ASYNC_PTX(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define EIG_ASYNC_PTX(...) __trap()
#endif

namespace eig::impl {

// Starts a 16-byte copy from global to shared memory that bypasses L1. It reads so many bytes, and fills the
// rest with zeros.
__device__ __forceinline__ void copy_async([[maybe_unused]] void* shared, [[maybe_unused]] const void* global,
                                           [[maybe_unused]] int bytes = 16) {
  EIG_ASYNC_PTX("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;"
                :
                : "r"(shared_address(shared)), "l"(global), "r"(bytes));
}

// Starts such a copy of all 16 bytes if it is `wanted`, without a branch.
__device__ __forceinline__ void copy_async_if([[maybe_unused]] bool wanted, [[maybe_unused]] void* shared,
                                              [[maybe_unused]] const void* global) {
  EIG_ASYNC_PTX(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global.L2::256B [%0], [%1], 16; }"
      :
      : "r"(shared_address(shared)), "l"(global), "r"(static_cast<int>(wanted)));
}

// Works as copy_async(), for data that is read once and so should not push anything out of the L2 cache.
__device__ __forceinline__ void stream_async([[maybe_unused]] void* shared,
                                             [[maybe_unused]] const void* global,
                                             [[maybe_unused]] int bytes) {
  EIG_ASYNC_PTX(
      "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;"
      "cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, policy; }"
      :
      : "r"(shared_address(shared)), "l"(global), "r"(bytes));
}

// Makes a group of the copies that this thread has started since its last.
__device__ __forceinline__ void commit_copies() { EIG_ASYNC_PTX("cp.async.commit_group;" : :); }

// Waits for all of this thread's groups but the last kLeft.
template <int kLeft = 0>
__device__ __forceinline__ void await_committed_copies() {
  EIG_ASYNC_PTX("cp.async.wait_group %0;" : : "n"(kLeft));
}

// A barrier in shared memory at which arriving and waiting are separate. Its phases count from 0.
class Barrier {
 public:
#if __CUDA_ARCH__ >= 900
  static constexpr int kCopyArrivals = 1;
#define EIG_PHASE_TEST "mbarrier.try_wait"
#else
  static constexpr int kCopyArrivals = kWarp;
#define EIG_PHASE_TEST "mbarrier.test_wait"
#endif

  // Starts phase 0. Each phase ends after so many arrivals.
  __device__ __forceinline__ void expect([[maybe_unused]] int arrivals) {
    EIG_ASYNC_PTX("mbarrier.init.shared.b64 [%0], %1;" : : "r"(shared_address(&state_)), "r"(arrivals));
#if __CUDA_ARCH__ >= 900
    EIG_ASYNC_PTX("fence.proxy.async.shared::cta;" : :);
#endif
  }
  __device__ __forceinline__ void arrive() {
    EIG_ASYNC_PTX("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }"
                  :
                  : "r"(shared_address(&state_)));
  }

  // A warp copies so many 16-byte runs from global to shared memory. That makes kCopyArrivals arrivals, and
  // the phase ends no sooner than the copy.
  template <int kRuns>
  __device__ __forceinline__ void copy(double2* shared, const double2* global) {
    const int lane = fresh_lane();
#if __CUDA_ARCH__ >= 900
    if (lane != 0) return;
    EIG_ASYNC_PTX(
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %3;"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];"
        :
        : "r"(shared_address(&state_)), "r"(shared_address(shared)), "l"(global), "n"(16 * kRuns));
#else
#pragma unroll 3
    for (int k = lane; k < kRuns; k += kWarp) copy_async(shared + k, global + k);
    EIG_ASYNC_PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" : : "r"(shared_address(&state_)));
#endif
  }

  // A warp waits for the end of a phase, which is the current one or the one before.
  __device__ __forceinline__ void await([[maybe_unused]] int phase) {
    int ended = 0;
    do {
      EIG_ASYNC_PTX("{ .reg .pred p; " EIG_PHASE_TEST
                    ".parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                    : "=r"(ended)
                    : "r"(shared_address(&state_)), "r"(phase & 1));
    } while (__all_sync(kAllLanes, ended) == 0);
  }

 private:
  std::uint64_t state_;
};

}  // namespace eig::impl

#undef EIG_ASYNC_PTX
#undef EIG_PHASE_TEST
