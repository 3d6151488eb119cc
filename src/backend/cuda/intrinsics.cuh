// Everything that needs PTX or a special declaration, so that the kernels themselves are plain C++.
#pragma once

#include <cooperative_groups.h>
#include <cuda/atomic>

namespace eig::impl {

template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ int4 dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
}

// The thread's index, read afresh. What is derived from it cannot be hoisted out of a loop, where it would
// hold registers.
__device__ __forceinline__ unsigned fresh_thread_index() {
  unsigned index = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
}

// A barrier over all threads of a cooperative launch.
__device__ inline void grid_barrier() { cooperative_groups::this_grid().sync(); }

// Makes a counter, and what the block wrote before its last barrier, visible to other blocks.
__device__ inline void publish(int& counter, int value) {
  cuda::atomic_ref<int, cuda::thread_scope_device>(counter).store(value, cuda::memory_order_release);
}

// Spins until a published counter reaches `least`, and returns it.
__device__ inline int await(int& counter, int least) {
  const cuda::atomic_ref<int, cuda::thread_scope_device> atomic(counter);
  int seen = atomic.load(cuda::memory_order_acquire);
  while (seen < least) seen = atomic.load(cuda::memory_order_acquire);
  return seen;
}

// Starts a 16-byte copy from global to shared memory that bypasses L1. If not `valid`, it reads nothing and
// writes zeros.
__device__ inline void copy_async(void* shared, const void* global, bool valid = true) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(global),
               "r"(valid ? 16 : 0)
               : "memory");
#else
  *static_cast<int4*>(shared) = valid ? __ldcg(static_cast<const int4*>(global)) : int4{};
#endif
}

// Waits for the copies that this thread has started.
__device__ inline void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// c += a b on the FP64 tensor cores, for a warp's 16 x 8 matrices a and c and 8 x 8 matrix b.
// With g = lane / 4 and t = 2 (lane % 4), a lane holds these entries:
//   a: (g, t), (g + 8, t), (g, t + 1), (g + 8, t + 1)
//   b: (t, g), (t + 1, g)
//   c: (g, t), (g, t + 1), (g + 8, t), (g + 8, t + 1)
// The instruction numbers the inner index otherwise, but a sum does not mind the order. So either half of one
// product's c is, transposed, the b of another.
__device__ __forceinline__ void mma(double (&c)[4], const double (&a)[4], double2 b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b.x), "d"(b.y));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int k = 0; k < 2; ++k) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
          : "+d"(c[2 * half]), "+d"(c[2 * half + 1])
          : "d"(a[2 * k + half]), "d"(k == 0 ? b.x : b.y));
    }
  }
#else
  __trap();  // DeviceTraits::fp64_tensor_cores keeps such cards away.
#endif
}

}  // namespace eig::impl
