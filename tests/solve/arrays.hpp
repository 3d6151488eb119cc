// Plain host arrays and dense arithmetic, for the tests of calls that the harness does not make.
#pragma once

#include <algorithm>
#include <cmath>

#include "solve/checker.hpp"

namespace eig::solve_test {

// A square array. What the library must not read, or has yet to write, holds NaN.
template <class T>
struct Square {
  explicit Square(Index order) : n(order), ld(n + 2), entries(static_cast<std::size_t>(ld * n), T(NAN)) {}
  explicit Square(const Dense& a, Triangle given = Triangle::lower) : Square(a.rows) {
    triangle = given;
    for (Index j = 0; j < n; ++j) {
      for (Index i = j; i < n; ++i) {
        triangle == Triangle::lower ? at(i, j) = narrowed<T>(a(i, j))
                                    : at(j, i) = narrowed<T>(std::conj(a(i, j)));
      }
    }
  }

  T& at(Index i, Index j) { return entries[static_cast<std::size_t>(i + j * ld)]; }
  [[nodiscard]] Input<T> input() const { return Input<T>::host(entries.data(), n, ld, triangle); }
  Output<T> output() { return Output<T>::host(entries.data(), n, ld); }
  Dense first(Index columns) {
    Dense a(n, columns);
    for (Index j = 0; j < columns; ++j) {
      for (Index i = 0; i < n; ++i) a(i, j) = at(i, j);
    }
    return a;
  }

  Index n, ld;
  Triangle triangle = Triangle::lower;
  std::vector<T> entries;
};

inline Dense adjoint(const Dense& a) {
  Dense b(a.columns, a.rows);
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i) b(j, i) = std::conj(a(i, j));
  }
  return b;
}

inline Dense operator*(const Dense& a, const Dense& b) {
  Dense c(a.rows, b.columns);
  for (Index j = 0; j < b.columns; ++j) {
    for (Index k = 0; k < a.columns; ++k) {
      for (Index i = 0; i < a.rows; ++i) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

inline Dense diagonal_matrix(Index n, const std::function<double(Index)>& entry) {
  return hermitian(n, [&](Index i, Index j) { return i == j ? entry(i) : 0; });
}

inline Dense unit_matrix(Index n) {
  return diagonal_matrix(n, [](Index) { return 1; });
}

// Returns U diag(weight) U^H.
inline Dense outer_sum(const Dense& u, const std::function<double(Index)>& weight) {
  return u * diagonal_matrix(u.columns, weight) * adjoint(u);
}

// Returns the largest difference of two entries, or NaN.
inline double distance(const Dense& a, const Dense& b) {
  double most = 0;
  for (std::size_t k = 0; k < a.entries.size(); ++k) {
    const double apart = std::abs(a.entries[k] - b.entries.at(k));
    if (std::isnan(apart)) return NAN;
    most = std::max(most, apart);
  }
  return most;
}

// Returns the overlaps of n functions, of which `dependent` are combinations of the others but for a part of
// size `rest`.
inline Dense dependent_overlaps(Index n, Index dependent, double rest, Precision precision) {
  const Pairs basis = reference_pairs({rounded(random_hermitian(n, 7), precision), unit_matrix(n)});
  const Dense b =
      outer_sum(basis.u, [&](Index k) { return k < dependent ? rest : 1.0 + static_cast<double>(k % 5); });
  return rounded(hermitian(n, [&](Index i, Index j) { return b(i, j); }), precision);
}

// Solves by canonical orthogonalization, as the textbooks do it, with LAPACK in double precision.
inline Pairs canonical_pairs(const Dense& a, const Dense& b, double threshold) {
  const Index n = a.rows;
  const Dense scales = diagonal_matrix(n, [&](Index i) { return 1 / std::sqrt(b(i, i).real()); });
  const Pairs of_b = reference_pairs({scales * b * scales, unit_matrix(n)});
  const Index dropped =
      std::lower_bound(of_b.values.begin(), of_b.values.end(), threshold) - of_b.values.begin();
  Dense x(n, n - dropped);
  for (Index k = dropped; k < n; ++k) {
    for (Index i = 0; i < n; ++i)
      x(i, k - dropped) = scales(i, i) * of_b.u(i, k) / std::sqrt(of_b.values[static_cast<std::size_t>(k)]);
  }
  Pairs pairs = reference_pairs({adjoint(x) * a * x, unit_matrix(x.columns)});
  pairs.u = x * pairs.u;
  return pairs;
}

}  // namespace eig::solve_test
