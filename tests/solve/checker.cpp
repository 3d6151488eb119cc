#include "solve/checker.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

#include "core/random.hpp"
#include "support/catch.hpp"

namespace eig::solve_test {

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

double spectral_norm(const Dense& a) {
  const std::vector<double> values = reference_values(a);
  return std::max(-values.front(), values.back());
}

// a(i, j) = rule(a(i, j), i, j).
void change(Dense& a, const std::function<Entry(Entry, Index, Index)>& rule) {
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i) a(i, j) = rule(a(i, j), i, j);
  }
}

Dense product(const Dense& a, const Dense& b) {
  Dense c(a.rows, b.columns);
  subtract_product(a, CblasNoTrans, b, CblasNoTrans, c);
  for (Entry& x : c.entries) x = -x;
  return c;
}

Accuracy judged(Accuracy found, Index n, Precision precision) {
  found.ok = worse(found.residual, found.orthogonality) <= kLimit * epsilon(precision) &&
             worse(found.worst_pair, found.worst_overlap) <= pair_limit(n, precision);
  return found;
}

// What rounding errors in A and B can do to an eigenvalue, in units of epsilon.
double sensitivity(const Pencil& pencil, double most) {
  const std::vector<double> of_b = reference_values(pencil.b);
  const double of_a = spectral_norm(pencil.a);
  return pencil.form == Form::ax_lambda_bx ? (of_a + most * of_b.back()) / of_b.front() : of_a * of_b.back();
}

// max |B - L L^H| / |B|.
double factor_error(Dense b, const Dense& l) {
  const double norm = spectral_norm(b);
  subtract_product(l, CblasNoTrans, l, CblasConjTrans, b);
  return norms_of(b).largest_entry / norm;
}

// How many columns have no real and positive entry among their largest.
Index unfixed_phases(const Dense& u, Precision precision) {
  Index count = 0;
  for (Index j = 0; j < u.columns; ++j) {
    double largest = 0, largest_positive = 0;
    for (Index i = 0; i < u.rows; ++i) {
      largest = std::max(largest, std::abs(u(i, j)));
      if (u(i, j).imag() == 0) largest_positive = std::max(largest_positive, u(i, j).real());
    }
    count += largest_positive < largest * (1 - (is_single(precision) ? 1e-5 : 1e-9)) ? 1 : 0;
  }
  return count;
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

Pairs reference_pairs(const Pencil& pencil, Precision precision) {
  const Index n = pencil.a.rows;
  Pairs pairs{{}, pencil.a, pencil.b};
  const auto solve = [&](auto zero, auto hegvd) {
    using R = decltype(zero);
    std::vector<std::complex<R>> a(pairs.u.entries.begin(), pairs.u.entries.end());
    std::vector<std::complex<R>> b(pairs.factor.entries.begin(), pairs.factor.entries.end());
    std::vector<R> values(static_cast<std::size_t>(n));
    a.resize(a.size() + values.size());  // Some OpenBLAS kernels read past the end of a matrix.
    b.resize(a.size());
    const auto order = static_cast<lapack_int>(n);
    REQUIRE(hegvd(LAPACK_COL_MAJOR, static_cast<lapack_int>(pencil.form), 'V', 'L', order, a.data(), order,
                  b.data(), order, values.data()) == 0);
    pairs.values.assign(values.begin(), values.end());
    std::copy_n(a.begin(), n * n, pairs.u.entries.begin());
    std::copy_n(b.begin(), n * n, pairs.factor.entries.begin());
  };
  if (n > 0) is_single(precision) ? solve(0.0F, LAPACKE_chegvd) : solve(0.0, LAPACKE_zhegvd);
  return pairs;
}

Accuracy measure(const Pencil& pencil, double most, const std::vector<double>& values, const Dense& given,
                 Precision precision) {
  const bool first = pencil.form == Form::ax_lambda_bx, third = pencil.form == Form::bax_lambda_x;
  // In the units that bring B's diagonal into [1/2, 2).
  const auto unit = [&](Index i) {
    return std::exp2(std::floor((std::logb(pencil.b(i, i).real()) + 1) / 2));
  };
  Dense a = pencil.a, b = pencil.b, u = given;
  change(a, [&](Entry x, Index i, Index j) { return first ? x / unit(i) / unit(j) : x * unit(i) * unit(j); });
  change(b, [&](Entry x, Index i, Index j) { return x / unit(i) / unit(j); });
  change(u, [&](Entry x, Index i, Index) { return third ? x / unit(i) : x * unit(i); });
  const Index n = a.rows, count = u.columns;
  const double a2 = spectral_norm(a), b2 = spectral_norm(b), a1 = norms_of(a).one, b1 = norms_of(b).one;
  const auto value = [&](Index j) { return values[static_cast<std::size_t>(j)]; };
  const auto length = [&](Index j) {
    return cblas_dznrm2(static_cast<int>(n), &u.entries[static_cast<std::size_t>(j * n)], 1);
  };

  const Dense inner = product(third ? a : b, u);
  Dense residuals = first ? inner : u;
  change(residuals, [&](Entry x, Index, Index j) { return x * value(j); });
  subtract_product(third ? b : a, CblasNoTrans, first ? u : inner, CblasNoTrans, residuals);
  if (pencil.form == Form::abx_lambda_x) residuals = product(b, residuals);
  change(residuals, [&](Entry x, Index, Index j) {
    return x / (first ? length(j) : third ? std::sqrt(b2) : b2 * length(j));
  });

  Dense overlaps = b;
  if (third && count == n) {
    subtract_product(u, CblasNoTrans, u, CblasConjTrans, overlaps);
  } else {
    overlaps = hermitian(count, [&](Index i, Index j) { return i != j ? 0 : third ? value(j) : 1; });
    subtract_product(u, CblasConjTrans, inner, CblasNoTrans, overlaps);
    change(overlaps, [&](Entry x, Index i, Index j) {
      return x == 0.0 ? x : x / (third ? a2 : length(i) * length(j));
    });
  }

  const Norms of_pairs = norms_of(residuals), of_overlaps = norms_of(overlaps);
  const auto size = static_cast<double>(n);
  return judged({.residual = ratio(of_pairs.one, size * (first ? a1 + most * b1 : a1 * b1)),
                 .orthogonality = of_overlaps.one / (size * b2),
                 .worst_pair = ratio(of_pairs.longest_column, first ? a2 + most * b2 : a2 * b2),
                 .worst_overlap = of_overlaps.largest_entry / b2},
                n, precision);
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
  return judged({.residual = ratio(count == n ? norms_of(scaled).one : pairs.one, size * one_norm),
                 .orthogonality = overlaps.one / size,
                 .worst_pair = ratio(pairs.longest_column, scale * norm),
                 .worst_overlap = overlaps.largest_entry},
                n, precision);
}

void verify(const Solution& solution, Index first, Index last) {
  const Precision precision = solution.precision;
  const Index n = solution.a.rows;
  CAPTURE(precision, n, first, last);
  const std::vector<double> values = solution.result.values();
  const std::optional<Pencil>& pencil = solution.pencil;
  const std::vector<double> reference =
      pencil ? reference_pairs(*pencil).values : reference_values(solution.a);
  if (solution.factor.rows > 0) CHECK(factor_error(pencil->b, solution.factor) <= pair_limit(n, precision));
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
  CHECK(ratio(value_error, pencil ? sensitivity(*pencil, norm) : norm) <= pair_limit(n, precision));
  CHECK(representable);
  if (!solution.has_vectors) return;

  const Accuracy found = pencil ? measure(*pencil, norm, values, solution.u, precision)
                                : measure(solution.a, norm, values, solution.u, precision);
  CAPTURE(found.residual, found.orthogonality, found.worst_pair, found.worst_overlap);
  CHECK(found.ok);
  CHECK(unfixed_phases(solution.u, precision) == 0);
  CHECK(solution.result.metric_condition().has_value() == pencil.has_value());
  if (const auto own = solution.result.accuracy()) CHECK(own->ok);
}

}  // namespace eig::solve_test
