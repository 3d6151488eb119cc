// Sums in a fixed order, and cache-aware loads, for every scalar type.
#pragma once

#include "core/scalar.hpp"
#include "device/cuda/intrinsics.cuh"

namespace eig::impl {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffffU;

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % kWarp); }
__device__ __forceinline__ int fresh_lane() { return static_cast<int>(fresh_thread_index() % kWarp); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / kWarp); }

// The lanes of code for both backends that a whole thread block runs.
struct BlockLanes {
  __device__ static int count() { return static_cast<int>(blockDim.x); }
  __device__ static int index() { return thread_index(); }
  __device__ static bool any(bool mine) { return __syncthreads_or(mine) != 0; }
};

template <class T>
__device__ T shuffle_xor(T x, int mask) {
  if constexpr (kIsComplex<T>) {
    return {shuffle_xor(x.re, mask), shuffle_xor(x.im, mask)};
  } else {
    return __shfl_xor_sync(kAllLanes, x, mask);
  }
}

template <class T>
__device__ T from_lane(T x, int lane) {
  if constexpr (kIsComplex<T>) {
    return {from_lane(x.re, lane), from_lane(x.im, lane)};
  } else {
    return __shfl_sync(kAllLanes, x, lane);
  }
}

// Sums x over the warp. Every lane gets the same bits.
template <class T>
__device__ T warp_sum(T x) {
#pragma unroll
  for (int mask = kWarp / 2; mask > 0; mask /= 2) x += shuffle_xor(x, mask);
  return x;
}

// Returns `base` plus the sum of x over the warp. Two products with ones have less latency than five
// shuffles.
__device__ __forceinline__ double quick_warp_sum(double x, double base) {
#if __CUDA_ARCH__ >= 800
  const double2 by_fours = small_mma(1, x, 0);
  return small_mma(by_fours.x + by_fours.y, 1, base).x;
#else
  return base + warp_sum(x);
#endif
}

// Makes kCount warp sums, for about one shuffle each: lane l gets the sum of x[l % kCount]. It overwrites x.
template <int kCount, class T>
__device__ __forceinline__ T warp_sums(T (&x)[kCount]) {
  static_assert(kCount <= kWarp && (kCount & (kCount - 1)) == 0);
#pragma unroll
  for (int level = 4; level >= 0; --level) {
    const int half = 1 << level;
    if (half >= kCount) continue;
    const bool upper = (lane_index() & half) != 0;
#pragma unroll
    for (int k = 0; k < kCount / 2; ++k) {
      if (k >= half) continue;
      const T low = x[k], high = x[k + half];
      x[k] = (upper ? high : low) + shuffle_xor(upper ? low : high, half);
    }
  }
#pragma unroll
  for (int mask = kCount; mask < kWarp; mask *= 2) x[0] += shuffle_xor(x[0], mask);
  return x[0];
}

// Sums x over the block. Every thread calls this, and gets the same bits.
template <class T>
__device__ T block_sum(T x) {
  __shared__ T by_warp[kWarp];
  x = warp_sum(x);
  __syncthreads();
  if (lane_index() == 0) by_warp[warp_index()] = x;
  __syncthreads();
  return warp_sum(lane_index() < static_cast<int>(blockDim.x) / kWarp ? by_warp[lane_index()] : T{});
}

// Reads from L2, for data that another block wrote during this launch.
template <class T>
__device__ T load_fresh(const T* p) {
  if constexpr (kIsComplex<T>) {
    const auto pair = __ldcg(reinterpret_cast<const std::conditional_t<sizeof(T) == 8, float2, double2>*>(p));
    return {pair.x, pair.y};
  } else {
    return __ldcg(p);
  }
}

template <class Run>
__device__ __forceinline__ double2 as_pair(const Run& run) {
  static_assert(sizeof(Run) == sizeof(double2));
  double2 pair;
  memcpy(&pair, &run, sizeof pair);
  return pair;
}

// These move 16 bytes that are used once, and so should not push anything else out of the caches.
template <class Run>
__device__ __forceinline__ Run load_once(const Run* p) {
  static_assert(sizeof(Run) == sizeof(double2));
  const double2 pair = __ldcs(reinterpret_cast<const double2*>(p));
  Run run;
  memcpy(&run, &pair, sizeof run);
  return run;
}
template <class Run>
__device__ __forceinline__ void store_once(Run* p, const Run& run) {
  __stcs(reinterpret_cast<double2*>(p), as_pair(run));
}

// Stores 16 bytes if that is `wanted`. A branch would keep the compiler from mixing the store with the
// arithmetic around it.
template <class Run>
__device__ __forceinline__ void store_shared_if(bool wanted, Run* p, const Run& run) {
  store_shared_pair_if(wanted, p, as_pair(run));
}

}  // namespace eig::impl
