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

// One of the four scalar types, for code that need not be compiled for each.
struct ScalarType {
  bool is_single = false, is_complex = false;

  [[nodiscard]] constexpr Index bytes() const { return choose<Index>(4, 8, 8, 16); }
  template <class Value>
  [[nodiscard]] constexpr Value choose(Value s, Value d, Value c, Value z) const {
    return is_complex ? (is_single ? c : z) : (is_single ? s : d);
  }
  // Returns function(T{}) for this type.
  template <class Function>
  [[nodiscard]] auto visit(const Function& function) const {
    if (is_complex) return is_single ? function(Complex64{}) : function(Complex128{});
    return is_single ? function(float{}) : function(double{});
  }
};

}  // namespace eig::impl
