// The four types of the public interface, chosen at run time.
#pragma once

#include <complex>
#include <limits>
#include <type_traits>

namespace eig::io {

// LAPACK's letters.
enum class Precision : char { s = 's', d = 'd', c = 'c', z = 'z' };

constexpr bool is_complex(Precision p) { return p == Precision::c || p == Precision::z; }
constexpr bool is_single(Precision p) { return p == Precision::s || p == Precision::c; }

constexpr Precision make_precision(bool single, bool complex) {
  if (complex) return single ? Precision::c : Precision::z;
  return single ? Precision::s : Precision::d;
}

// Returns the unit roundoff: 2^-24 or 2^-53.
constexpr double unit_roundoff(Precision p) { return is_single(p) ? 0x1p-24 : 0x1p-53; }

template <class T>
using RealOf = decltype(std::abs(T{}));

template <class T>
constexpr Precision kPrecision = make_precision(std::is_same_v<RealOf<T>, float>,
                                                !std::is_same_v<T, RealOf<T>>);

// A real type drops the imaginary part.
template <class T>
T make_scalar(double re, [[maybe_unused]] double im) {
  if constexpr (is_complex(kPrecision<T>)) {
    return {static_cast<RealOf<T>>(re), static_cast<RealOf<T>>(im)};
  } else {
    return static_cast<T>(re);
  }
}

// std::conj would turn a real number into a complex one.
template <class T>
T conjugate(T x) {
  return make_scalar<T>(std::real(x), -std::imag(x));
}

// Calls body(T{}) for the type that `p` names.
template <class Body>
auto with_type(Precision p, Body body) {
  if (p == Precision::s) return body(float{});
  if (p == Precision::d) return body(double{});
  if (p == Precision::c) return body(std::complex<float>{});
  return body(std::complex<double>{});
}

}  // namespace eig::io
