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

// A sum of squares loses its accuracy once its terms underflow, and the reflector its orthogonality. So a
// tail whose squares sum to less than this is dropped; above it, the terms that underflow do not count. The
// matrix was scaled so that this is far below rounding error (access/load.hpp), and no column needs a pass
// to rescale it.
template <class T>
constexpr Real<T> kNegligibleSquares = static_cast<Real<T>>(kIsSingle<T> ? 0x1p-110 : 0x1p-960);

template <class T>
EIG_HD Reflector<T> make_reflector(T head, Real<T> tail_squares) {
  const Real<T> re = real(head), rest = tail_squares + imag(head) * imag(head);
  if (rest < kNegligibleSquares<T>) return {T{}, T{}, re};
  const Real<T> beta = -std::copysign(std::sqrt(re * re + rest), re);
  return {(T(beta) - head) / beta, reciprocal(head - T(beta)), beta};
}

}  // namespace eig::impl
