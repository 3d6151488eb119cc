// Everything that needs PTX or a special declaration, so that the kernels themselves are plain C++.
#pragma once

#include <cooperative_groups.h>
#include <cstdint>
#include <cuda/atomic>

namespace eig::impl {

template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ int4 dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
}

__device__ __forceinline__ unsigned shared_address(const void* shared) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared));
}

// Reads the thread's index afresh. What is derived from it cannot be hoisted out of a loop, where it would
// hold registers.
__device__ __forceinline__ unsigned fresh_thread_index() {
  unsigned index = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
}

// Ends a branch. The compiler might otherwise merge it with a like one into code with a variable index, and
// so take an array out of the registers.
template <int kBranch>
__device__ __forceinline__ void keep_branch() {
  asm volatile("// branch %0" : : "n"(kBranch));
}

// A barrier over all threads of a cooperative launch.
__device__ inline void grid_barrier() { cooperative_groups::this_grid().sync(); }

// These two move words through the L2 cache, each whole but in no order. Several must start on 16 bytes.
template <int kWords>
__device__ __forceinline__ void store_relaxed(std::uint64_t* to, const std::uint64_t (&words)[kWords]) {
  if constexpr (kWords == 1) {
    asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" : : "l"(to), "l"(words[0]) : "memory");
  } else {
#pragma unroll
    for (int k = 0; k < kWords; k += 2)
      asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};"
                   :
                   : "l"(to + k), "l"(words[k]), "l"(words[k + 1])
                   : "memory");
  }
}
template <int kWords>
__device__ __forceinline__ void load_relaxed(const std::uint64_t* from, std::uint64_t (&words)[kWords]) {
  if constexpr (kWords == 1) {
    asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(words[0]) : "l"(from) : "memory");
  } else {
#pragma unroll
    for (int k = 0; k < kWords; k += 2)
      asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
                   : "=l"(words[k]), "=l"(words[k + 1])
                   : "l"(from + k)
                   : "memory");
  }
}

// Makes a counter, and what the block wrote before its last barrier, visible to other blocks.
__device__ inline void publish(int& counter, int value) {
  cuda::atomic_ref<int, cuda::thread_scope_device>(counter).store(value, cuda::memory_order_release);
}

// Reads such a counter, and so sees what was written before it.
__device__ inline int published(int& counter) {
  return cuda::atomic_ref<int, cuda::thread_scope_device>(counter).load(cuda::memory_order_acquire);
}

// Spins until a published counter reaches `least`, and returns it.
__device__ inline int await(int& counter, int least) {
  int seen = published(counter);
  while (seen < least) seen = published(counter);
  return seen;
}

// These two set *p to x if `stores`, and add x to it if `adds`. They neither branch nor wait for memory.
#define EIG_STORE_OR_ADD(T, type, constraint)                                                 \
  __device__ __forceinline__ void store_or_add(bool stores, bool adds, T* p, T x) {           \
    asm volatile(                                                                             \
        "{ .reg .pred s, a; setp.ne.b32 s, %0, 0; setp.ne.b32 a, %1, 0;"                      \
        "@s st.global." type " [%2], %3; @a red.global.add." type " [%2], %3; }"              \
        :                                                                                     \
        : "r"(static_cast<int>(stores)), "r"(static_cast<int>(adds)), "l"(p), constraint(x)); \
  }
EIG_STORE_OR_ADD(float, "f32", "f")
EIG_STORE_OR_ADD(double, "f64", "d")
#undef EIG_STORE_OR_ADD

__device__ __forceinline__ void store_shared_pair_if(bool wanted, void* p, double2 pair) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.shared.v2.f64 [%1], {%2, %3}; }"
               :
               : "r"(static_cast<int>(wanted)), "r"(shared_address(p)), "d"(pair.x), "d"(pair.y)
               : "memory");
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
  __trap();  // DeviceTraits::fp64_tensor_cores rules such cards out.
#endif
}

#if __CUDA_ARCH__ >= 800
// Returns a b + c for a warp's 8 x 4 matrix a and 4 x 8 matrix b. With g = lane / 4 and q = lane % 4, a lane
// gives a(g, q) and b(q, g), and gets the entries (g, 2 q) and (g, 2 q + 1).
__device__ __forceinline__ double2 small_mma(double a, double b, double c) {
  double2 d;
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%4,%4};"
      : "=d"(d.x), "=d"(d.y)
      : "d"(a), "d"(b), "d"(c));
  return d;
}
#endif

// These two are right to about one rounding for an x whose result is a normal number. They have no branch for
// other arguments, so the compiler can mix them with the instructions around.
__device__ __forceinline__ double normal_reciprocal(double x) {
  double guess = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
}
__device__ __forceinline__ double normal_rsqrt(double x) {
  double guess = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess * guess, 1.0);
  return fma(guess * error, fma(0.375, error, 0.5), guess);
}

// A float as the sum of two TF32 numbers. The tensor cores ignore the last 13 bits of each.
struct SplitFloat {
  unsigned high, low;
};

__device__ __forceinline__ SplitFloat split(float x) {
  const unsigned high = (__float_as_uint(x) + 0x1000U) & ~0x1fffU;
  return {high, __float_as_uint(x - __uint_as_float(high))};
}

// c += a b, from three products on the TF32 tensor cores. Their sums are truncated, not rounded.
__device__ __forceinline__ void mma(float (&c)[4], const SplitFloat (&a)[4], const SplitFloat (&b)[2]) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
  for (int term = 0; term < 3; ++term) {
    const auto of_a = [&](int k) { return term == 0 ? a[k].low : a[k].high; };
    const auto of_b = [&](int k) { return term == 1 ? b[k].low : b[k].high; };
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(of_a(0)), "r"(of_a(1)), "r"(of_a(2)), "r"(of_a(3)), "r"(of_b(0)), "r"(of_b(1)));
  }
#else
  __trap();
#endif
}

}  // namespace eig::impl
