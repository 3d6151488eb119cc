// Picks among a vendor's four routines.
#pragma once

#include "core/scalar.hpp"

namespace eig::impl {

template <class T, class S, class D, class C, class Z>
constexpr auto by_type([[maybe_unused]] S s, [[maybe_unused]] D d, [[maybe_unused]] C c,
                       [[maybe_unused]] Z z) {
  if constexpr (std::is_same_v<T, float>) {
    return s;
  } else if constexpr (std::is_same_v<T, double>) {
    return d;
  } else if constexpr (std::is_same_v<T, Complex64>) {
    return c;
  } else {
    return z;
  }
}

}  // namespace eig::impl
