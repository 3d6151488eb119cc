// The four scalar types, usable alike in host and device code.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define EIG_HD __host__ __device__
#else
#define EIG_HD
#endif

namespace eig::impl {

using Index = std::int64_t;

// This is laid out as std::complex, which device code cannot use.
template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re, im;

  Complex() = default;
  EIG_HD constexpr Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}
  template <class S>
  EIG_HD constexpr explicit Complex(Complex<S> z) : re(static_cast<R>(z.re)), im(static_cast<R>(z.im)) {}

  EIG_HD friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  EIG_HD friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  EIG_HD friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  EIG_HD friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  EIG_HD friend Complex operator*(R a, Complex b) { return {a * b.re, a * b.im}; }
  EIG_HD friend Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  EIG_HD friend Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }
  EIG_HD friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  EIG_HD Complex& operator+=(Complex b) { return *this = *this + b; }
  EIG_HD Complex& operator-=(Complex b) { return *this = *this - b; }
};

using Complex64 = Complex<float>;
using Complex128 = Complex<double>;

template <class T>
struct ScalarTraits {
  using Real = T;
  using Wide = double;
};
template <class R>
struct ScalarTraits<Complex<R>> {
  using Real = R;
  using Wide = Complex128;
};

template <class T>
using Real = typename ScalarTraits<T>::Real;
// T in double precision.
template <class T>
using Wide = typename ScalarTraits<T>::Wide;
template <class T>
constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;
template <class T>
constexpr bool kIsSingle = std::is_same_v<Real<T>, float>;
// The number of real numbers in a T.
template <class T>
constexpr int kParts = kIsComplex<T> ? 2 : 1;
// The unit roundoff: 2^-24 or 2^-53.
template <class T>
constexpr double kEpsilon = static_cast<double>(std::numeric_limits<Real<T>>::epsilon()) / 2;

template <class T>
EIG_HD Real<T> real(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
EIG_HD Real<T> imag([[maybe_unused]] T x) {
  if constexpr (kIsComplex<T>) {
    return x.im;
  } else {
    return 0;
  }
}

// A real type drops the imaginary part.
template <class T>
EIG_HD T from_parts(Real<T> re, [[maybe_unused]] Real<T> im) {
  if constexpr (kIsComplex<T>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class To, class From>
EIG_HD To convert(From x) {
  return from_parts<To>(static_cast<Real<To>>(real(x)), static_cast<Real<To>>(imag(x)));
}

template <class T>
EIG_HD T conj(T x) {
  return from_parts<T>(real(x), -imag(x));
}

// Returns |x|^2.
template <class T>
EIG_HD Real<T> abs2(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re * x.re + x.im * x.im;
  } else {
    return x * x;
  }
}

// Returns x 2^exponent, which is exact unless it leaves the range of T.
template <class T>
EIG_HD T times_power_of_two(T x, int exponent) {
  return from_parts<T>(std::scalbn(real(x), exponent), std::scalbn(imag(x), exponent));
}

// Returns |x|, whose square may be out of range.
template <class T>
EIG_HD double modulus(T x) {
  if constexpr (kIsComplex<T>) {
    return std::hypot(static_cast<double>(x.re), static_cast<double>(x.im));
  } else {
    return std::fabs(static_cast<double>(x));
  }
}

// Returns a b + c, as one fused operation for each real product.
template <class T>
EIG_HD T multiply_add(T a, T b, T c) {
  if constexpr (kIsComplex<T>) {
    return {c.re + a.re * b.re - a.im * b.im, c.im + a.re * b.im + a.im * b.re};
  } else {
    return c + a * b;
  }
}

// Returns 1 / x, where |x|^2 neither overflows nor underflows.
template <class T>
EIG_HD T reciprocal(T x) {
  if constexpr (kIsComplex<T>) {
    return conj(x) / abs2(x);
  } else {
    return 1 / x;
  }
}

EIG_HD constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
EIG_HD constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }
EIG_HD constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
EIG_HD constexpr Index greater(Index a, Index b) { return a < b ? b : a; }

template <class T>
constexpr Index kBytes = static_cast<Index>(sizeof(T));

}  // namespace eig::impl

// Expands MACRO(arguments..., T) for each scalar type.
#define EIG_FOR_EACH_SCALAR(MACRO, ...)                   \
  MACRO(__VA_ARGS__ __VA_OPT__(, ) float)                 \
  MACRO(__VA_ARGS__ __VA_OPT__(, ) double)                \
  MACRO(__VA_ARGS__ __VA_OPT__(, )::eig::impl::Complex64) \
  MACRO(__VA_ARGS__ __VA_OPT__(, )::eig::impl::Complex128)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a template's name cannot be parenthesized.
#define EIG_CLASS_FOR(Name, T) template class Name<T>;
// Instantiates a class template for each scalar type.
#define EIG_INSTANTIATE_CLASS(Name) EIG_FOR_EACH_SCALAR(EIG_CLASS_FOR, Name)
