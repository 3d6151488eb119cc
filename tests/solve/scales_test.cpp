// Small eigenvalues beside large ones, each to relative accuracy.
#include <algorithm>
#include <numbers>

#include "solve/harness.hpp"
#include "solve/relative.hpp"

namespace eig::solve_test {

namespace {

constexpr double kPi = std::numbers::pi;

double real(Index i) { return static_cast<double>(i); }
double relative_limit(Precision precision) { return is_single(precision) ? 1e-3 : 1e-6; }

// Both reductions on one rank and on three, and the defaults, with which a GPU hands small problems off.
std::vector<Setup> all_setups() {
  std::vector<Setup> all = setups({1, 3});
  all.push_back({Reduction::automatic, 1});
  return all;
}

// Solves with vectors and without. Returns the former.
Solution expect_values(Solver& solver, const Dense& a, Call call, const std::vector<double>& exact) {
  CAPTURE(a.rows, call.precision, call.triangle);
  Solution solution = solve(solver, a, call);
  CHECK(relative_error(solution.result.values(), exact) < relative_limit(call.precision));
  call.sink = Place::nowhere;
  CHECK(relative_error(solve(solver, a, call).result.values(), exact) < relative_limit(call.precision));
  return solution;
}

// The sine of the angle between column j of u and the vector with these entries.
double angle(const Dense& u, Index j, const std::function<Entry(Index)>& exact) {
  Entry overlap = 0;
  double own = 0, other = 0, rest = 0;
  for (Index i = 0; i < u.rows; ++i) {
    overlap += std::conj(exact(i)) * u(i, j);
    own += std::norm(u(i, j));
    other += std::norm(exact(i));
  }
  for (Index i = 0; i < u.rows; ++i) rest += std::norm(u(i, j) - overlap / other * exact(i));
  return std::sqrt(rest / own);
}

Dense tridiagonal(Index n, double diagonal, double beside) {
  return hermitian(n, [=](Index i, Index j) { return i == j ? diagonal : i == j + 1 ? beside : 0; });
}

Dense reversed(const Dense& a) {
  return hermitian(a.rows, [&](Index i, Index j) { return a(a.rows - 1 - i, a.rows - 1 - j); });
}

Dense block_diagonal(const Dense& first, const Dense& second) {
  const Index m = first.rows;
  return hermitian(m + second.rows, [&](Index i, Index j) {
    return i < m ? first(i, j) : j < m ? 0 : second(i - m, j - m);
  });
}

// Its standard deviations fall from 1e6 to 1e-6, in the order that `place` gives.
Dense graded_covariance(Index n, const std::function<Index(Index)>& place = std::identity()) {
  return in_units(correlation(n),
                  [&](Index i) { return std::pow(1e6, 1 - 2 * real(place(i)) / real(n - 1)); });
}

}  // namespace

#define EIG_FOR_ALL_SETUPS                                \
  const Setup setup = GENERATE(from_range(all_setups())); \
  CAPTURE(setup);                                         \
  Solver solver(setup.plain().check(true))

TEST_CASE("a rod whose fixed node has a huge stiffness", "[scales][generalized]") {
  EIG_FOR_ALL_SETUPS;
  const Index n = 200;
  const double h = 1 / real(n - 1);
  Dense k = tridiagonal(n, 2 / h, -1 / h), m = tridiagonal(n, 4 * h / 6, h / 6);
  k(0, 0) /= 2;
  m(0, 0) /= 2;
  k(n - 1, n - 2) = k(n - 2, n - 1) = m(n - 1, n - 2) = m(n - 2, n - 1) = 0;
  k(n - 1, n - 1) = 1e20;
  m(n - 1, n - 1) = 1;
  const auto step = [&](Index mode) { return (real(mode) + 0.5) * kPi * h; };
  std::vector<double> exact;
  for (Index j = 0; j + 1 < n; ++j)
    exact.push_back(12 * std::pow(std::sin(step(j) / 2) / h, 2) / (2 + std::cos(step(j))));
  exact.push_back(1e20);
  REQUIRE(std::abs(exact.front() - 2.467) < 1e-3);

  const Solution solution = expect_values(solver, k, {.metric = {.b = &m}}, exact);
  for (Index j = 0; j < 3; ++j)
    CHECK(angle(solution.u, j, [&](Index i) { return std::cos(step(j) * real(i)); }) < 1e-8);
  const Dense mirrored = reversed(m);
  expect_values(solver, reversed(k), {.precision = Precision::z, .metric = {.b = &mirrored}}, exact);
}

TEST_CASE("uncoupled blocks of different scales are each solved as if alone", "[scales]") {
  EIG_FOR_ALL_SETUPS;
  const Index m = 100;
  const Dense block = correlation(m);
  const Pairs alone = reference_pairs({block, tridiagonal(m, 1, 0)});
  for (const auto& [precision, scale] : {std::pair{Precision::s, 1e-6},
                                         {Precision::s, 1e-22},
                                         {Precision::d, 1e-16},
                                         {Precision::z, 1e-240}}) {
    const Dense small = in_units(block, [root = std::sqrt(scale)](Index) { return root; });
    std::vector<double> exact = alone.values;
    for (double& value : exact) value *= scale;
    exact.insert(exact.end(), alone.values.begin(), alone.values.end());
    for (const Index first : {m, Index{0}}) {
      CAPTURE(scale, first);
      const Solution solution =
          expect_values(solver, first == 0 ? block_diagonal(small, block) : block_diagonal(block, small),
                        {precision}, exact);
      for (const Index j : {Index{0}, m / 2, m - 1}) {
        const auto entry = [&](Index i) { return i >= first && i < first + m ? alone.u(i - first, j) : 0; };
        CHECK(angle(solution.u, j, entry) < relative_limit(precision));
      }
    }
  }
}

TEST_CASE("a chain whose ends are held by penalties", "[scales]") {
  EIG_FOR_ALL_SETUPS;
  struct Chain {
    Index n, held;
    double penalty;
  };
  for (const Chain chain : {Chain{1024, 2, 1e12}, {33, 1, 1e16}}) {
    const Index free = chain.n - chain.held;
    Dense t = tridiagonal(chain.n, 2, -1);
    t(0, 0) = chain.penalty;
    if (chain.held == 2) t(chain.n - 1, chain.n - 1) = chain.penalty;
    const auto step = [&](Index mode) { return real(mode + 1) * kPi / real(free + 1); };
    std::vector<double> exact;
    for (Index j = 0; j < free; ++j) exact.push_back(std::pow(2 * std::sin(step(j) / 2), 2));
    for (const Precision precision : {Precision::s, Precision::d}) {
      const Solution solution = expect_values(solver, t, {precision}, exact);
      for (Index j = 0; j < 3; ++j)
        CHECK(angle(solution.u, j, [&](Index i) { return std::sin(step(j) * real(i)); }) <
              relative_limit(precision));
    }
  }
}

TEST_CASE("a covariance matrix has positive variances, whatever the order of its units", "[scales]") {
  EIG_FOR_ALL_SETUPS;
  for (const Index n : {6, 40, 139}) {
    const Dense falling = graded_covariance(n);
    const Dense all[] = {falling, reversed(falling),
                         graded_covariance(n, [n](Index i) { return i * 17 % n; }),
                         block_diagonal(falling, reversed(falling))};
    for (const Dense& a : all) {
      CAPTURE(&a - all);
      for (const Precision precision : kPrecisions) {
        // Any reduction to a tridiagonal matrix costs these eigenvalues about n^2 roundings.
        if (is_single(precision) && n > 40) continue;
        const Triangle triangle = is_complex(precision) ? Triangle::upper : Triangle::lower;
        verify(expect_values(solver, with_phases(a, precision), {precision, triangle}, definite_values(a)));
      }
    }
  }
}

TEST_CASE("a large graded covariance matrix", "[scales]") {
  static const Dense a = graded_covariance(1024);
  static const std::vector<double> exact = definite_values(a);
  EIG_FOR_ALL_SETUPS;
  expect_values(solver, a, {Precision::d}, exact);
}

TEST_CASE("a graded matrix in single precision is not multiplied in half precision", "[scales]") {
  Solver solver(
      Setup{Reduction::two_stage, 1}.plain().set("split-single", "on").set("deferred-columns", "64"));
  const Dense block = correlation(300),
              a = block_diagonal(block, in_units(block, [](Index) { return 1e-8; }));
  expect_values(solver, a, {Precision::s}, definite_values(a));
}

TEST_CASE("rows are permuted across blocks, ranks and tiers", "[scales]") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Index n = 97;
  const Dense a = graded_covariance(n, [](Index i) { return i * 31 % n; });
  Solver solver(setup.tuned().check(true).device_memory(1));
  solver.configure(
      setup.tuned().check(true).device_memory(failure_of(solver, a, {Precision::z}).bytes_needed()));
  verify(expect_values(solver, with_phases(a, Precision::z), {Precision::z}, definite_values(a)));
}

TEST_CASE("hydrogen in an even-tempered basis of 50 Gaussians", "[scales][generalized]") {
  EIG_FOR_ALL_SETUPS;
  const Index n = 50;
  const auto exponent = [](Index i) { return 0.005 * std::pow(2.2, real(n - 1 - i)); };
  const Dense s = hermitian(n, [&](Index i, Index j) {
    return std::pow(2 * std::sqrt(exponent(i) * exponent(j)) / (exponent(i) + exponent(j)), 1.5);
  });
  const Dense h = hermitian(n, [&](Index i, Index j) {
    const double sum = exponent(i) + exponent(j);
    return s(i, j) * (3 * exponent(i) * exponent(j) / sum - 2 * std::sqrt(sum / kPi));
  });
  expect_values(solver, h, {.metric = {.b = &s}}, {-0.49999996});
}

TEST_CASE("an eigenvalue that overflows is an error only if it is selected", "[scales]") {
  const Setup setup = GENERATE(from_range(all_setups()));
  for (const auto& [precision, entry] : {std::pair{Precision::s, 3e38}, {Precision::d, 1.7e308}}) {
    const Dense a = hermitian(2, [size = entry](Index, Index) { return size; });
    Solver solver(setup.plain().check(true).select_indices(0, 1));
    const Solution solution = solve(solver, a, {precision});
    CHECK(std::abs(solution.result.values().at(0)) <= 2 * epsilon(precision) * entry);
    CHECK(angle(solution.u, 0, [](Index i) { return i == 0 ? 1 : -1; }) < 4 * epsilon(precision));
    solver.configure(setup.plain());
    CHECK(failure_of(solver, a, {precision}).code() == ErrorCode::overflow);
  }
}

TEST_CASE("signs do not depend on the plan, even where a mode's largest entries tie", "[scales]") {
  const Dense t = tridiagonal(kSmall, 2, -1);
  Solver plain(one_rank());
  const Dense first = solve(plain, t).u;
  for (const Setup& setup : setups({1, 3})) {
    Solver solver(setup.tuned());
    const Dense u = solve(solver, t).u;
    CHECK(std::ranges::equal(u.entries, first.entries,
                             [](Entry x, Entry y) { return std::abs(x - y) < 1e-12; }));
  }
}

}  // namespace eig::solve_test
