// Compiles a kernel for each vector width of the processor's family, and picks one at run time.
#pragma once

#include <type_traits>

namespace eig::impl {

template <int kCount>
using VectorBytes = std::integral_constant<int, kCount>;

#ifdef __x86_64__
// All that `kernel` calls is inlined, and so gets the same instructions.
template <class Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Kernel& kernel) {
  kernel(VectorBytes<32>{});
}

template <class Kernel>
[[gnu::target("avx512f,avx2,fma"), gnu::flatten]] void with_avx512(const Kernel& kernel) {
  kernel(VectorBytes<64>{});
}
#endif

// Returns the size of the processor's widest vectors.
inline int widest_vector_bytes() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") ? 64 : 32;
#endif
  return 16;
}

// Calls kernel(VectorBytes<...>{}) with the widest vectors up to kMost bytes. Short loops gain nothing
// from 64.
template <int kMost = 32, class Kernel>
void vectorized(const Kernel& kernel) {
#ifdef __x86_64__
  if constexpr (kMost >= 64) {
    if (widest_vector_bytes() == 64) return with_avx512(kernel);
  }
  if (widest_vector_bytes() >= 32) return with_avx2(kernel);
#endif
  kernel(VectorBytes<16>{});
}

}  // namespace eig::impl
