// LAPACK's eigenpairs, and ways to damage them.
#pragma once

#include "core/by_type.hpp"
#include "support/backend.hpp"

#define lapack_complex_float eig::impl::Complex64
#define lapack_complex_double eig::impl::Complex128
#define LAPACK_COMPLEX_CUSTOM
#include <lapacke.h>

namespace eig::test {

template <class T>
struct Eigenpairs {
  HostMatrix<T> a, u;
  std::vector<double> values;  // The whole spectrum.
  Range selected;

  explicit Eigenpairs(const HostMatrix<T>& matrix) : a(matrix), u(matrix), selected{0, matrix.rows} {
    std::vector<Real<T>> w(static_cast<std::size_t>(a.rows));
    const int n = narrow(a.rows, "n");
    const int info = by_type<T>(LAPACKE_ssyevd, LAPACKE_dsyevd, LAPACKE_cheevd, LAPACKE_zheevd)(
        LAPACK_COL_MAJOR, 'V', 'L', n, u.entries.data(), n, w.data());
    expect(info == 0, "LAPACK converges");
    values.assign(w.begin(), w.end());
  }

  [[nodiscard]] double& value(Index j) { return values[static_cast<std::size_t>(j)]; }
  [[nodiscard]] double norm2() const { return std::max(-values.front(), values.back()); }
};

enum class Damage { spoiled_vector, repeated_vector, repeated_pair, wrong_value, nan_in_vector, nan_value };

constexpr Damage kDamages[] = {Damage::spoiled_vector, Damage::repeated_vector, Damage::repeated_pair,
                               Damage::wrong_value,    Damage::nan_in_vector,   Damage::nan_value};

// Damages pair j, by a few times the limits where the damage has a size.
template <class T>
Eigenpairs<T> damaged(Eigenpairs<T> pairs, Damage damage, Index j) {
  const double error = 600 * std::sqrt(static_cast<double>(pairs.a.rows)) * kEpsilon<T>;
  if (damage == Damage::spoiled_vector) pairs.u(1, j) += convert<T>(error);
  if (damage == Damage::repeated_vector || damage == Damage::repeated_pair) {
    for (Index i = 0; i < pairs.u.rows; ++i) pairs.u(i, j) = pairs.u(i, j - 1);
  }
  if (damage == Damage::repeated_pair) pairs.value(j) = pairs.value(j - 1);
  if (damage == Damage::wrong_value) pairs.value(j) += error * pairs.norm2();
  if (damage == Damage::nan_in_vector) pairs.u(1, j) = convert<T>(NAN);
  if (damage == Damage::nan_value) pairs.value(j) = NAN;
  return pairs;
}

template <class T>
HostMatrix<T> constant_matrix(Index n, double value, double diagonal) {
  HostMatrix<T> a(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) a(i, j) = convert<T>(i == j ? diagonal : value);
  }
  return a;
}

}  // namespace eig::test
