#include "solver/checker.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

#include "core/random.hpp"
#include "support/catch.hpp"

namespace eig::solver_test {

namespace {

constexpr double kLimit = 30;  // In units of epsilon.

double pair_limit(Index n, Precision precision) {
  return kLimit * std::sqrt(static_cast<double>(n)) * epsilon(precision);
}

// Unlike std::max, it keeps a NaN.
double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

double ratio(double error, double size) { return error == 0 ? 0 : error / size; }

// c -= op(a) op(b).
void subtract_product(const Dense& a, CBLAS_TRANSPOSE op_a, const Dense& b, CBLAS_TRANSPOSE op_b, Dense& c) {
  const Entry minus_one = -1, one = 1;
  const auto size = [](Index count) { return static_cast<int>(count); };
  cblas_zgemm(CblasColMajor, op_a, op_b, size(c.rows), size(c.columns),
              size(op_a == CblasNoTrans ? a.columns : a.rows), &minus_one, a.entries.data(), size(a.rows),
              b.entries.data(), size(b.rows), &one, c.entries.data(), size(c.rows));
}

struct Norms {
  double one = 0, longest_column = 0, largest_entry = 0;
};

Norms norms_of(const Dense& a) {
  Norms norms;
  for (Index j = 0; j < a.columns; ++j) {
    double sum = 0, squares = 0;
    for (Index i = 0; i < a.rows; ++i) {
      const double size = std::abs(a(i, j));
      sum += size;
      squares += size * size;
      norms.largest_entry = worse(norms.largest_entry, size);
    }
    norms.one = worse(norms.one, sum);
    norms.longest_column = worse(norms.longest_column, std::sqrt(squares));
  }
  return norms;
}

}  // namespace

Entry random_entry(Index i, Index j, std::uint64_t seed) {
  const std::uint64_t bits = impl::random_bits(seed, i, j);
  return {2 * impl::uniform(bits) - 1, 2 * impl::uniform(impl::mix(bits)) - 1};
}

Dense hermitian(Index n, const std::function<Entry(Index, Index)>& lower) {
  Dense a(n, n);
  for (Index j = 0; j < n; ++j) {
    a(j, j) = lower(j, j).real();
    for (Index i = j + 1; i < n; ++i) {
      a(i, j) = lower(i, j);
      a(j, i) = std::conj(a(i, j));
    }
  }
  return a;
}

Dense random_hermitian(Index n, std::uint64_t seed) {
  return hermitian(n, [seed](Index i, Index j) { return random_entry(i, j, seed); });
}

// With H = I - t v v^T, entry (i, j) is d_i [i = j] + t v_i v_j (t v^T D v - d_i - d_j).
Dense with_spectrum(const std::vector<double>& values) {
  const auto d = [&](Index i) { return values[static_cast<std::size_t>(i)]; };
  const auto v = [](Index i) { return random_entry(i, 0).real(); };
  double squares = 0, weighted = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    squares += v(i) * v(i);
    weighted += d(i) * v(i) * v(i);
  }
  const double t = 2 / squares;
  return hermitian(std::ssize(values), [&](Index i, Index j) {
    return (i == j ? d(i) : 0) + t * v(i) * v(j) * (t * weighted - d(i) - d(j));
  });
}

Dense with_phases(const Dense& a, Precision precision) {
  if (!is_complex(precision)) return a;
  const auto angle = [](Index i) { return 3 * random_entry(i, 1).real(); };
  return hermitian(a.rows, [&](Index i, Index j) { return a(i, j) * std::polar(1.0, angle(i) - angle(j)); });
}

Dense rounded(Dense a, Precision precision) {
  for (Entry& x : a.entries) {
    if (!is_complex(precision)) x.imag(0);
    if (is_single(precision)) x = std::complex<float>(x);
  }
  return a;
}

std::vector<double> reference_values(const Dense& a) {
  std::vector<double> values(static_cast<std::size_t>(a.rows));
  if (values.empty()) return values;
  const auto n = static_cast<lapack_int>(a.rows);
  std::vector<Entry> work = a.entries;
  work.resize(work.size() + values.size());  // Some OpenBLAS kernels read past the end of a matrix.
  REQUIRE(LAPACKE_zheev(LAPACK_COL_MAJOR, 'N', 'L', n, work.data(), n, values.data()) == 0);
  return values;
}

Dense standard_form(Dense a, Dense b) {
  const auto n = static_cast<lapack_int>(a.rows);
  REQUIRE(LAPACKE_zpotrf(LAPACK_COL_MAJOR, 'L', n, b.entries.data(), n) == 0);
  REQUIRE(LAPACKE_zhegst(LAPACK_COL_MAJOR, 1, 'L', n, a.entries.data(), n, b.entries.data(), n) == 0);
  return hermitian(a.rows, [&](Index i, Index j) { return a(i, j); });
}

Accuracy measure(const Dense& a, double norm, const std::vector<double>& values, const Dense& u,
                 Precision precision) {
  const Index n = a.rows, count = u.columns;
  if (count == 0) return {.ok = true};
  const double scale = std::ldexp(1.0, norm > 0 ? -std::ilogb(norm) : 0);
  Dense scaled = a, us = u, overlap(count, count);
  for (Entry& x : scaled.entries) x *= scale;
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < n; ++i) us(i, j) *= scale * values[static_cast<std::size_t>(j)];
    overlap(j, j) = 1;
  }
  const double one_norm = norms_of(scaled).one;

  Dense by_pair = us;
  subtract_product(scaled, CblasNoTrans, u, CblasNoTrans, by_pair);  // U S - A U
  subtract_product(u, CblasConjTrans, u, CblasNoTrans, overlap);     // I - U^H U
  const Norms pairs = norms_of(by_pair), overlaps = norms_of(overlap);
  if (count == n) subtract_product(us, CblasNoTrans, u, CblasConjTrans, scaled);  // A - U S U^H

  const auto size = static_cast<double>(n);
  Accuracy found{.residual = ratio(count == n ? norms_of(scaled).one : pairs.one, size * one_norm),
                 .orthogonality = overlaps.one / size,
                 .worst_pair = ratio(pairs.longest_column, scale * norm),
                 .worst_overlap = overlaps.largest_entry};
  found.ok = worse(found.residual, found.orthogonality) <= kLimit * epsilon(precision) &&
             worse(found.worst_pair, found.worst_overlap) <= pair_limit(n, precision);
  return found;
}

void verify(const Solution& solution, Index first, Index last) {
  const Precision precision = solution.precision;
  const Index n = solution.a.rows;
  CAPTURE(precision, n, first, last);
  const std::vector<double> values = solution.result.values(), reference = reference_values(solution.a);
  REQUIRE(std::ssize(values) == last - first);
  if (values.empty()) return;
  CHECK(solution.result.first_index() == first);
  CHECK(std::is_sorted(values.begin(), values.end()));

  const double norm = std::max(-reference.front(), reference.back());
  double value_error = 0;
  bool representable = true;
  for (std::size_t k = 0; k < values.size(); ++k) {
    value_error = worse(value_error, std::abs(values[k] - reference[k + static_cast<std::size_t>(first)]));
    if (is_single(precision) && values[k] != static_cast<float>(values[k])) representable = false;
  }
  CHECK(ratio(value_error, norm) <= pair_limit(n, precision));
  CHECK(representable);
  if (!solution.has_vectors) return;

  const Accuracy found = measure(solution.a, norm, values, solution.u, precision);
  CAPTURE(found.residual, found.orthogonality, found.worst_pair, found.worst_overlap);
  CHECK(found.ok);
  if (const auto own = solution.result.accuracy()) CHECK(own->ok);
}

}  // namespace eig::solver_test
