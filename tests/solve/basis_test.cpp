// A nearly dependent basis, and a metric that is factored once.
#include "solve/arrays.hpp"
#include "solve/harness.hpp"
#include "solve/relative.hpp"

namespace eig::solve_test {

namespace {

// Compares the eigenvalues, and the sum of u u^H weighted by them, which does not depend on the phases.
void require_same(const Pairs& exact, const Result& result, const Dense& u, const Dense& units,
                  double tolerance) {
  const std::vector<double> values = result.values();
  REQUIRE(values.size() == exact.values.size());
  double error = 0;
  for (std::size_t k = 0; k < values.size(); ++k) error += std::abs(values[k] - exact.values[k]);
  CHECK(error < tolerance);
  const auto value = [&](Index k) { return values[static_cast<std::size_t>(k)]; };
  CHECK(distance(outer_sum(units * u, value), outer_sum(units * exact.u, value)) < tolerance);
}

}  // namespace

TEST_CASE("a metric threshold gives canonical orthogonalization", "[basis]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().metric_threshold(1e-3).check(true));
  const auto unit = [](Index i) { return std::pow(1e3, random_entry(i, 0).real()); };
  const Dense units = diagonal_matrix(kSmall, unit);
  for (const Precision precision : kPrecisions) {
    // The last count takes several panels, and its B is exactly singular but for rounding.
    for (const Index dependent : {0, 1, 19}) {
      CAPTURE(precision, dependent);
      const double rest = dependent == 1 ? 1e-4 : 0;
      const Dense a = rounded(in_units(random_hermitian(kSmall), unit), precision),
                  b = rounded(in_units(dependent_overlaps(kSmall, dependent, rest, precision), unit),
                              precision);
      const Pairs exact = canonical_pairs(a, b, 1e-3);
      const Index kept = kSmall - dependent;
      in_precision(precision, [&]<class T>(T) {
        Square<T> in(a), metric(b, Triangle::upper), u(kSmall);
        const Result result = solver.solve(in.input().with_metric(metric.input()), u.output());
        CHECK(result.dropped() == dependent);
        CHECK(result.metric_condition() < 100);
        CHECK_FALSE(result.value_above());
        require_same(exact, result, u.first(kept), units, 3000 * epsilon(precision));
        CHECK(distance(adjoint(u.first(kept)) * b * u.first(kept), unit_matrix(kept)) <
              300 * epsilon(precision));

        const FactoredMetric<T> factored = solver.factor(metric.input());
        CHECK(factored.dropped() == dependent);
        metric = Square<T>(kSmall);
        const Result again = solver.solve(in.input().with_metric(factored), in.output());
        CHECK_FALSE(has_stage(again, "cholesky"));
        require_same(exact, again, in.first(kept), units, 3000 * epsilon(precision));
      });
    }
  }
}

TEST_CASE("cholesky() writes the factor over the triangle that it has read", "[basis]") {
  Solver solver(Setup{Reduction::automatic, GENERATE(1, 3)}.tuned());
  const Dense b = dependent_overlaps(kSmall, 1, 1e-4, Precision::z), l = reference_pairs({b, b}).factor;
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    Square<Entry> array(b, triangle);
    CHECK(solver.cholesky(array.input(), array.output()).metric_condition() > 1e3);
    const Dense found = triangle == Triangle::lower ? array.first(kSmall) : adjoint(array.first(kSmall));
    for (Index j = 0; j < kSmall; ++j) {
      for (Index i = 0; i < kSmall; ++i)
        REQUIRE((i >= j ? std::abs(found(i, j) - l(i, j)) < 1e-10 : std::isnan(found(i, j).real())));
    }
  }
}

TEST_CASE("selections and functions count in the basis that is kept", "[basis]") {
  EIG_FOR_EACH_SETUP(2);
  const Dense a = random_hermitian(kSmall), b = dependent_overlaps(kSmall, 5, 1e-12, Precision::z);
  const Pairs exact = canonical_pairs(a, b, 1e-7);
  const Square<Entry> in(a), metric(b);
  const Input<Entry> input = in.input().with_metric(metric.input());
  const Options options = setup.tuned().metric_threshold(1e-7);
  CHECK_FALSE(options.selected_count(kSmall));

  const Result top = Solver(Options(options).select_largest(2)).solve(input);
  CHECK(top.first_index() == kSmall - 7);
  CHECK(std::abs(top.values().at(1) - exact.values.back()) < 1e-12);
  CHECK(std::ssize(Solver(Options(options).select_values(-INFINITY, INFINITY)).solve(input).values()) ==
        kSmall - 5);
  CHECK_THROWS_WITH(Solver(Options(options).select_smallest(kSmall)).solve(input), contains("only 36"));

  Square<Entry> p(kSmall);
  const auto ones = [](auto, std::span<double> weights) { std::ranges::fill(weights, 1); };
  Solver(Options(options).select_smallest(9)).solve(input, Output<Entry>().with_function(ones, p.output()));
  CHECK(distance(p.first(kSmall), outer_sum(exact.u, [](Index k) { return k < 9; })) < 1e-12);
}

TEST_CASE("a matrix that lives in the dropped directions has only zero eigenvalues", "[basis]") {
  EIG_FOR_EACH_SETUP(1);
  const Dense b = hermitian(2, [](Index, Index) { return 1; });
  for (const double size : {0.0, 1.0}) {
    const Square<float> in(hermitian(2, [&](Index i, Index j) { return i == j ? size : -size; })), metric(b);
    Square<float> u(2);
    const Result result = Solver(setup.tuned().metric_threshold(1e-3).check(true))
                              .solve(in.input().with_metric(metric.input()), u.output());
    REQUIRE(result.values().size() == 1);
    CHECK(std::abs(result.values()[0]) <= 1e-6 * size + 1e-30);
  }
}

TEST_CASE("the full check knows the basis that is kept", "[basis]") {
  Solver solver(one_rank().metric_threshold(1e-3));
  const Dense a = rounded(random_hermitian(kSmall), Precision::d);
  const Square<double> in(a), metric(dependent_overlaps(kSmall, 3, 1e-5, Precision::d));
  const Input<double> input = in.input().with_metric(metric.input());
  Square<double> u(kSmall);
  std::vector<double> values = solver.solve(input, u.output()).values();
  CHECK(solver.check(input, values, u.input()).ok);
  CHECK_FALSE(Solver(one_rank()).check(input, values, u.input()).ok);
  values[4] += 1e-9;
  CHECK_FALSE(solver.check(input, values, u.input()).ok);

  // The pairs of the whole basis have no residual, but they leave the basis that is kept.
  values = Solver(one_rank()).solve(input, u.output()).values();
  CHECK(Solver(one_rank()).check(input, values, u.input()).ok);
  CHECK_FALSE(solver.check(input, values, u.input()).ok);
}

TEST_CASE("what a metric threshold refuses", "[basis]") {
  Solver solver(one_rank().metric_threshold(1e-7));
  const Square<double> a(rounded(random_hermitian(9), Precision::d));
  const auto solve_with = [&](const Dense& b, Form form = Form::ax_lambda_bx) {
    solver.solve(a.input().with_metric(Square<double>(b).input(), form));
  };
  CHECK_THROWS_WITH(solve_with(dependent_overlaps(9, 1, -1e-3, Precision::d)), contains("B is indefinite"));
  CHECK_THROWS_WITH(solve_with(Dense(9, 9)), contains("diagonal entry 1,"));
  CHECK_THROWS_WITH(solve_with(unit_matrix(9), Form::abx_lambda_x), contains("form 1"));
  Square<double> unit(unit_matrix(9));
  CHECK_THROWS_WITH(solver.solve(a.input().with_metric_factor(unit.input())), contains("B itself"));
  CHECK_THROWS_WITH(
      solver.solve(a.input().with_metric(unit.input()), Output<double>().with_factor(unit.output())),
      contains("cannot be written"));
  CHECK(code_of([] { Options().metric_threshold(1); }) == ErrorCode::invalid_argument);

  solver.configure(one_rank());
  CHECK_THROWS_WITH(solve_with(dependent_overlaps(9, 2, 0, Precision::d)), contains("--metric-threshold"));
}

TEST_CASE("progress under a metric threshold never falls, and ends once", "[basis]") {
  const Square<double> a(unit_matrix(kSmall)), b(dependent_overlaps(kSmall, 3, 0, Precision::d));
  std::vector<double> fractions;
  std::string first;
  Solver solver(one_rank().metric_threshold(1e-7).progress([&](const Progress& now) {
    if (fractions.empty()) first = now.stage();
    fractions.push_back(now.fraction());
    return true;
  }));
  solver.solve(a.input().with_metric(b.input()));
  CHECK(first == "metric_threshold");
  CHECK(std::ranges::is_sorted(fractions));
  CHECK(std::ranges::count(fractions, 1.0) == 1);
}

TEST_CASE("a kept metric and a given factor serve every form", "[basis]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  for (const Precision precision : {Precision::s, Precision::z}) {
    const Dense a = rounded(random_hermitian(kSmall), precision);
    const auto unit = [](Index i) { return std::pow(3, random_entry(i, 0).real()); };
    const Dense b = rounded(with_phases(in_units(correlation(kSmall), unit), precision), precision);
    in_precision(precision, [&]<class T>(T) {
      const Square<T> in(a);
      const FactoredMetric<T> factored = solver.factor(Square<T>(b).input());
      for (const Form form : {Form::ax_lambda_bx, Form::abx_lambda_x, Form::bax_lambda_x}) {
        CAPTURE(precision, form);
        const Pencil pencil{a, b, form};
        const Dense l = reference_pairs(pencil).factor;
        const Square<T> lower(l), upper(l, Triangle::upper);
        for (const Input<T>& input :
             {in.input().with_metric(factored, form), in.input().with_metric_factor(lower.input(), form),
              in.input().with_metric_factor(upper.input(), form)}) {
          Square<T> u(kSmall);
          const Result result = solver.solve(input, u.output());
          verify({precision, a, result, true, u.first(kSmall), pencil});
          CHECK_FALSE(has_stage(result, "cholesky"));
          CHECK(std::abs(result.metric_condition().value() / factored.condition() - 1) < 1e-3);
          u.at(3, 3) *= 1.01F;
          CHECK_FALSE(solver.check(input, result.values(), u.input()).ok);
        }
      }
    });
  }
}

TEST_CASE("a metric that the host's budget cannot hold is kept on disk, for any solver", "[basis]") {
  const Index n = 400;
  const Dense a = rounded(random_hermitian(n), Precision::d), b = dependent_overlaps(n, 30, 0, Precision::d);
  const Square<double> in(a), metric(b);
  const Options tight = Setup{Reduction::two_stage, 2}
                            .tuned({.block_width = 32, .slab_width = 50, .tile = 64})
                            .metric_threshold(1e-7)
                            .host_memory(2 * n * n * 8 - 1)
                            .device_memory(n * n * 13);
  const FactoredMetric<double> factored = Solver(tight).factor(metric.input());
  CHECK(factored.dropped() == 30);
  Square<double> u(n);
  const Result result = Solver(one_rank().check(true)).solve(in.input().with_metric(factored), u.output());
  require_same(canonical_pairs(a, b, 1e-7), result, u.first(n - 30), unit_matrix(n), 1e-10);
}

TEST_CASE("the full check takes a factor of the smallest orders", "[basis]") {
  Solver solver(one_rank().check(true));
  for (const Index n : {1, 2, 3}) {
    Square<double> a(unit_matrix(n)), l(diagonal_matrix(n, [](Index) { return 2; })), u(n);
    CHECK(solver.solve(a.input().with_metric_factor(l.input()), u.output()).values().back() == 0.25);
  }
}

TEST_CASE("a factor that is singular or not finite is refused", "[basis]") {
  Solver solver(one_rank());
  const Square<double> a(unit_matrix(5));
  Square<double> l(unit_matrix(5));
  l.at(3, 3) = 0;
  CHECK(code_of([&] { solver.solve(a.input().with_metric_factor(l.input())); }) ==
        ErrorCode::not_positive_definite);
  CHECK(code_of([&] { solver.factor(l.input()); }) == ErrorCode::not_positive_definite);
  l.at(3, 3) = NAN;
  CHECK_THROWS_WITH(solver.solve(a.input().with_metric_factor(l.input())), contains("B's factor"));
  CHECK(solver.factor(Square<double>(0).input()).size() == 0);
}

}  // namespace eig::solve_test
