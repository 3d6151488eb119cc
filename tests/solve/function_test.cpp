// Functions of the matrix, which are summed slab by slab.
#include <thread>

#include "solve/arrays.hpp"
#include "solve/harness.hpp"
#include "solve/relative.hpp"

namespace eig::solve_test {

namespace {

using Values = std::span<const double>;
using Weights = std::span<double>;

auto each(const std::function<double(double)>& f) {
  return [f](Values values, Weights weights) { std::ranges::transform(values, weights.begin(), f); };
}

double fermi(double value) { return 1 / (1 + std::exp(value)); }

Dense function_of(const Pairs& pairs, const std::function<double(double)>& f) {
  return outer_sum(pairs.u, [&](Index k) { return f(pairs.values[static_cast<std::size_t>(k)]); });
}

}  // namespace

TEST_CASE("several functions of a matrix in one solve", "[function]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned());
  for (const Precision precision : kPrecisions) {
    for (const bool is_generalized : {false, true}) {
      CAPTURE(precision, is_generalized);
      const Dense a = rounded(random_hermitian(kSmall), precision),
                  b = is_generalized ? rounded(correlation(kSmall), precision) : unit_matrix(kSmall);
      const Pairs exact = reference_pairs({a, b});
      const auto cosine = [](double value) { return std::cos(value); };
      in_precision(precision, [&]<class T>(T) {
        Square<T> in(a, Triangle::upper), blocks(kSmall);
        const Square<T> metric(b);
        int calls = 0;
        Index entries = 0;
        const auto counted = [&, thread = std::this_thread::get_id()](Values values, Weights weights) {
          calls += thread == std::this_thread::get_id() && std::ssize(values) == kSmall ? 1 : 100;
          each(fermi)(values, weights);
        };
        const auto take = [&](const Block<const T>& block, Values /*values*/) {
          for (Index j = 0; j < block.columns; ++j) {
            for (Index i = 0; i < block.rows; ++i, ++entries)
              blocks.at(block.first_row + i, block.first_column + j) = block(i, j);
          }
        };
        solver.solve(is_generalized ? in.input().with_metric(metric.input()) : in.input(),
                     Output<T>()
                         .with_function(counted, in.output())
                         .with_function(each(cosine), Output<T>::callback(take)));
        CHECK(calls == 1);
        CHECK(entries == kSmall * kSmall);
        CHECK(distance(in.first(kSmall), function_of(exact, fermi)) < 300 * epsilon(precision));
        CHECK(distance(blocks.first(kSmall), function_of(exact, cosine)) < 1000 * epsilon(precision));
        CHECK(distance(in.first(kSmall), adjoint(in.first(kSmall))) == 0);
      });
    }
  }
}

TEST_CASE("a function beside the eigenvectors of a subset, under the full check", "[function]") {
  EIG_FOR_EACH_SETUP(1, 2);
  Solver solver(setup.tuned().select_indices(5, 30).check(true));
  const Dense a = rounded(random_hermitian(kSmall), Precision::d);
  const auto below_zero = [](double value) { return value < 0 ? 2.0 : 0.0; };
  Square<double> u(kSmall), p(a);
  const Result result = solver.solve(p.input(), u.output().with_function(each(below_zero), p.output()));
  verify({Precision::d, a, result, true, u.first(25)}, 5, 30);
  const Dense exact = function_of({result.values(), u.first(25), {}}, below_zero);
  CHECK(distance(p.first(kSmall), exact) < 1e-14);

  p = Square<double>(a);
  CHECK(solver.solve(p.input(), Output<double>().with_function(each(below_zero), p.output()))
            .accuracy()
            .value()
            .ok);
  CHECK(distance(p.first(kSmall), exact) < 1e-14);
}

TEST_CASE("eigenvectors without a weight are not built", "[function]") {
  const Setup setup{Reduction::two_stage, GENERATE(1, 3), true};
  Solver solver(setup.tuned());
  const Dense a = rounded(random_hermitian(kSmall), Precision::d);
  const Pairs exact = reference_pairs({a, unit_matrix(kSmall)});
  for (const Index count : {0, 1, 12}) {
    Square<double> p(a);
    const auto window = [&](Values, Weights weights) { std::fill_n(weights.begin() + 9, count, 1); };
    const Result result = solver.solve(p.input(), Output<double>().with_function(window, p.output()));
    CHECK(std::ssize(result.values()) == kSmall);
    CHECK(result.iterated_vectors() == count);
    CHECK(distance(p.first(kSmall), outer_sum(exact.u, [&](Index k) { return 9 <= k && k < 9 + count; })) <
          1e-13);
  }
}

TEST_CASE("a function's sum spills to the host and the disk", "[function]") {
  EIG_FOR_EACH_SETUP(1, 2);
  if (setup.reduction == Reduction::one_stage) return;
  const Index n = 200;
  const Dense a = rounded(random_hermitian(n), Precision::d), b = correlation(n);
  const Dense exact = function_of(reference_pairs({a, b}), fermi);
  const Square<double> in(a), metric(b);
  Square<double> p(n);
  const Input<double> input = in.input().with_metric(metric.input());
  const Output<double> output = Output<double>().with_function(each(fermi), p.output());
  Options options = setup.tuned({.slab_width = 40});
  const auto least = [&](const Options& tight) {
    try {
      Solver(tight).plan(input, output);
    } catch (const Error& error) {
      return error.bytes_needed();
    }
    return Index{1};
  };
  options.device_memory(least(Options(options).device_memory(1)));
  for (const bool on_disk : {false, true}) {
    if (on_disk) options.host_memory(least(Options(options).host_memory(1)));
    std::ranges::fill(p.entries, NAN);
    const Result result = Solver(options).solve(input, output);
    CHECK((result.disk_bytes() > 3 * n * n * 4 * 3 / 4) == on_disk);
    CHECK(distance(p.first(n), exact) < 1e-12);
  }
}

TEST_CASE("a function that fails leaves the matrix as it was", "[function]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned());
  const Dense a = rounded(random_hermitian(kSmall), Precision::s);
  Square<float> p(a);
  const auto run = [&](const Output<float>::Function& f) {
    solver.solve(p.input(), Output<float>().with_function(f, p.output()));
  };
  CHECK_THROWS_WITH(run(each([](double value) { return std::sqrt(value); })),
                    contains("for the eigenvalue -"));
  CHECK_THROWS_AS(run([](Values, Weights) { throw std::range_error("mine"); }), std::range_error);
  CHECK(code_of([&] { run(each([](double) { return 1e40; })); }) == ErrorCode::overflow);
  const auto refusal = [&](const Output<float>& output) {
    return code_of([&] { solver.solve(p.input(), output); });
  };
  CHECK(refusal(p.output().with_function(each(fermi), p.output())) == ErrorCode::invalid_argument);
  CHECK(refusal(Output<float>().with_function(each(fermi),
                                              Output<float>::host(p.entries.data(), kSmall - 1, p.ld))) ==
        ErrorCode::invalid_argument);
  CHECK(p.at(5, 2) == narrowed<float>(a(5, 2)));

  // A sum that underflows is no failure.
  run(each([](double) { return 1e-44; }));
  CHECK(distance(p.first(kSmall), Dense(kSmall, kSmall)) < 1e-43);
}

}  // namespace eig::solve_test
