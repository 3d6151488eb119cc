// The metric B at its limits: in any units, ill conditioned, and singular.
#include "solve/harness.hpp"
#include "solve/relative.hpp"

namespace eig::solve_test {

namespace {

Dense diagonal(const std::vector<double>& entries) {
  return hermitian(std::ssize(entries),
                   [&](Index i, Index j) { return i == j ? entries[static_cast<std::size_t>(i)] : 0; });
}

Dense identity(Index n) { return diagonal(std::vector<double>(static_cast<std::size_t>(n), 1)); }

void expect_singular(const Error& error) {
  CHECK(error.code() == ErrorCode::not_positive_definite);
  CHECK_THAT(error.what(), contains("singular to working precision"));
}

}  // namespace

TEST_CASE("the units of a generalized problem change no digit", "[metric]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  const Index n = 19;
  const Dense a = random_hermitian(n), b = correlation(n);
  for (const Form form : {Form::ax_lambda_bx, Form::abx_lambda_x, Form::bax_lambda_x}) {
    for (const Precision precision : {Precision::s, Precision::z}) {
      CAPTURE(form, precision);
      const double reach = is_single(precision) ? 50 : 490;
      const auto unit = [&](Index i) { return std::exp2(std::round(reach * random_entry(i, 0, 3).real())); };
      const Dense scaled_b = in_units(b, unit);
      const Dense scaled_a =
          in_units(a, [&](Index i) { return form == Form::ax_lambda_bx ? unit(i) : 1 / unit(i); });
      const Solution plain = solve(
          solver, a, {.precision = precision, .metric = {.b = &b, .form = form, .factor = Place::host}});
      const Solution scaled =
          solve(solver, scaled_a,
                {.precision = precision, .metric = {.b = &scaled_b, .form = form, .factor = Place::host}});
      CHECK(scaled.result.values() == plain.result.values());
      CHECK(scaled.result.metric_condition() == plain.result.metric_condition());
      double vector_error = 0;
      bool same_factor = true;
      for (Index j = 0; j < n; ++j) {
        for (Index i = 0; i < n; ++i) {
          const double size = std::abs(scaled.u(i, j)) * (form == Form::bax_lambda_x ? 1 / unit(i) : unit(i));
          vector_error += std::abs(size - std::abs(plain.u(i, j)));
          same_factor = same_factor && scaled.factor(i, j) == plain.factor(i, j) * unit(i);
        }
      }
      CHECK(vector_error <= n * n * epsilon(precision));
      CHECK(same_factor);

      // The full check is as sharp in any units.
      std::vector<double> wrong = scaled.result.values();
      wrong[3] += 1e4 * epsilon(precision) * wrong.back();
      CHECK_FALSE(check(solver, scaled_a, wrong, scaled.u, precision, {.b = &scaled_b, .form = form}).ok);
    }
  }
}

TEST_CASE("metrics whose diagonal spans the range of single precision", "[metric]") {
  const Setup setup = GENERATE(from_range(setups({1, 3})), Setup{Reduction::automatic, 1});
  Solver solver(setup.plain().check(true));
  const auto values = [&](const Dense& a, const Dense& b) {
    return solve(solver, a, {.precision = Precision::s, .metric = {.b = &b}}).result.values();
  };
  const auto pencil = [](double first, double coupling, double last) {
    return in_units(hermitian(2, [&](Index i, Index j) { return i != j   ? coupling
                                                                : i == 0 ? first
                                                                         : last; }),
                    [](Index i) { return i == 0 ? 0x1p37 : 0x1p-37; });
  };
  CHECK(relative_error(values(pencil(2, 1, 3.3), pencil(1, 0.3, 1.3)), {1.779762, 2.600403}) < 2e-6);
  CHECK(relative_error(values(diagonal({2e24, 2e-24, 2}), diagonal({1e24, 1e-24, 1})), {2, 2, 2}) < 1e-6);
  CHECK(relative_error(values(identity(3), diagonal({1e24, 1e-24, 1})), {1e-24, 1, 1e24}) < 1e-6);
}

TEST_CASE("the condition number is that of B with a unit diagonal", "[metric]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned());
  CHECK_FALSE(solve(solver, identity(3)).result.metric_condition());
  for (const double condition : {1e0, 1e2, 1e5, 1e13}) {
    std::vector<double> spectrum;
    for (Index i = 0; i < kSmall; ++i)
      spectrum.push_back(std::pow(condition, -static_cast<double>(i * 7 % kSmall) / (kSmall - 1)));
    // Every direction is spread over all rows.
    const Pairs basis = reference_pairs({random_hermitian(kSmall), identity(kSmall)});
    const Dense any = hermitian(kSmall, [&](Index i, Index j) {
      Entry sum = 0;
      for (Index k = 0; k < kSmall; ++k)
        sum += basis.u(i, k) * spectrum[static_cast<std::size_t>(k)] * std::conj(basis.u(j, k));
      return sum;
    });
    const std::vector<double> of_unit =
        reference_values(in_units(any, [&](Index i) { return 1 / std::sqrt(any(i, i).real()); }));
    const Dense b = in_units(any, [](Index i) { return std::pow(1e3, random_entry(i, 0).real()); });
    const Call call{.precision = condition > 1e5 ? Precision::z : Precision::c,
                    .sink = Place::nowhere,
                    .metric = {.b = &b}};
    const double share = solve(solver, identity(kSmall), call).result.metric_condition().value() *
                         of_unit.front() / of_unit.back();
    CAPTURE(condition, share);
    CHECK((0.5 < share && share < 1.05));
  }
}

TEST_CASE("an exactly singular metric is always refused", "[metric]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.plain());
  int with_estimate = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const auto n = static_cast<Index>(2 + seed * seed % 37);
    const auto integer = [&](Index i, Index k) { return std::round(3.5 * random_entry(i, k, seed).real()); };
    const Dense gram = hermitian(n, [&](Index i, Index j) {
      double sum = 0;
      for (Index k = 0; k + 1 < n; ++k) sum += integer(i, k) * integer(j, k);
      return sum;
    });
    CAPTURE(seed);
    const Error error = failure_of(solver, identity(n),
                                   {.precision = kPrecisions[seed % 4],
                                    .sink = Place::in_place,
                                    .metric = {.b = &gram, .factor = Place::in_place}});
    expect_singular(error);
    with_estimate += error.metric_condition() * epsilon(kPrecisions[seed % 4]) > 0.1 ? 1 : 0;
  }
  CHECK(with_estimate > 20);
}

TEST_CASE("a metric whose inverse overflows is refused", "[metric]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.plain());
  const Dense b = hermitian(100, [](Index i, Index j) {
    return 0x1p-100 * (i == 0 ? 1 : i == j ? 5 : i == j + 1 ? -2 : 0);
  });
  const Error error = failure_of(
      solver, identity(100), {.precision = Precision::s, .metric = {.b = &b, .form = Form::abx_lambda_x}});
  expect_singular(error);
  CHECK(error.leading_minor() == 100);
}

}  // namespace eig::solve_test
