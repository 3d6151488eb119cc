#include "solve/relative.hpp"

#include <algorithm>
#include <array>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

#include "support/catch.hpp"

namespace eig::solve_test {

Dense correlation(Index n, std::uint64_t seed) {
  const double size = 0.7 / std::sqrt(static_cast<double>(n));
  return hermitian(n, [&](Index i, Index j) { return i == j ? 1 : size * random_entry(i, j, seed).real(); });
}

Dense in_units(const Dense& a, const std::function<double(Index)>& scale) {
  return hermitian(a.rows, [&](Index i, Index j) { return a(i, j) * scale(i) * scale(j); });
}

std::vector<double> definite_values(const Dense& a) {
  const auto n = static_cast<lapack_int>(a.rows);
  std::vector<double> factor(a.entries.size()), values(static_cast<std::size_t>(n));
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i <= j; ++i) factor[static_cast<std::size_t>(i + j * n)] = a(i, j).real();
  }
  REQUIRE(LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', n, factor.data(), n) == 0);
  std::array<double, 7> scales{};
  std::array<lapack_int, 3> ranks{};
  REQUIRE(LAPACKE_dgejsv(LAPACK_COL_MAJOR, 'C', 'N', 'N', 'N', 'N', 'N', n, n, factor.data(), n,
                         values.data(), nullptr, 1, nullptr, 1, scales.data(), ranks.data()) == 0);
  for (double& value : values) value = std::pow(value * scales[0] / scales[1], 2);
  std::ranges::sort(values);
  return values;
}

std::vector<double> lapack_values(const Dense& a, Precision precision, Triangle triangle) {
  const auto solve = [&](auto zero, auto heevd) {
    using R = decltype(zero);
    const auto n = static_cast<lapack_int>(a.rows);
    std::vector<std::complex<R>> work(a.entries.begin(), a.entries.end());
    std::vector<R> values(static_cast<std::size_t>(n));
    work.resize(work.size() + values.size());  // Some OpenBLAS kernels read past the end of a matrix.
    REQUIRE(heevd(LAPACK_COL_MAJOR, 'N', triangle == Triangle::lower ? 'L' : 'U', n, work.data(), n,
                  values.data()) == 0);
    return std::vector<double>(values.begin(), values.end());
  };
  return is_single(precision) ? solve(0.0F, LAPACKE_cheevd) : solve(0.0, LAPACKE_zheevd);
}

double relative_error(const std::vector<double>& values, const std::vector<double>& exact) {
  REQUIRE(values.size() >= exact.size());
  double worst = 0;
  for (std::size_t k = 0; k < exact.size(); ++k) {
    const double error = std::abs(values[k] / exact[k] - 1);
    if (std::isnan(error) || error > worst) worst = error;
  }
  return worst;
}

}  // namespace eig::solve_test
