// One Householder reflector (LAPACK's larfg).
#pragma once

#include "core/scalar.hpp"

namespace eig::impl {

// H = I - tau v v^H with v = (1, scale * tail), for which H^H (head, tail) = (beta, 0) with beta real.
template <class T>
struct Reflector {
  T tau, scale;
  Real<T> beta;
};

// A sum of squares loses its accuracy once its terms underflow, and the reflector its orthogonality. But the
// matrix was scaled to a norm of 1 or more, so what is under this can be dropped, far below rounding error.
// Above it, the terms that underflow do not count. So no column needs a pass to rescale it.
template <class T>
constexpr Real<T> kNegligibleSquares = static_cast<Real<T>>(kIsSingle<T> ? 0x1p-80 : 0x1p-600);

template <class T>
EIG_HD Reflector<T> make_reflector(T head, Real<T> tail_squares) {
  const Real<T> re = real(head), rest = tail_squares + imag(head) * imag(head);
  if (rest < kNegligibleSquares<T>) return {T{}, T{}, re};
  const Real<T> beta = -std::copysign(std::sqrt(re * re + rest), re);
  return {(T(beta) - head) / beta, reciprocal(head - T(beta)), beta};
}

}  // namespace eig::impl
