// Sizes, tunings, subsets and hard matrices.
#include <cmath>
#include <numeric>

#include "solve/hard_matrices.hpp"
#include "solve/harness.hpp"

namespace eig::solve_test {

namespace {

// Cycles through the precisions.
Precision precision_for(Index k) { return kPrecisions[k % 4]; }

std::vector<double> one_to(Index n) {
  std::vector<double> values(static_cast<std::size_t>(n));
  std::iota(values.begin(), values.end(), 1);
  return values;
}

// The GPU applies the bulge reflectors on its tensor cores at this bandwidth, and at half and twice it.
constexpr Tuning kTensorCoreTuning{.block_width = 64,
                                   .bandwidth = 64,
                                   .deferred_columns = 128,
                                   .leaf_size = 16,
                                   .slab_width = 72,
                                   .tile = 64,
                                   .group_width = 40};

}  // namespace

TEST_CASE("tiny awkward sizes, in every precision and from either triangle") {
  EIG_FOR_EACH_SETUP(1, 3, 8);
  Solver solver(setup.tuned());
  for (const Precision precision : kPrecisions) {
    for (const Index n : {0, 1, 2, 3, 5, 7, 8, 9, 17}) {
      for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
        verify(solve(solver, random_hermitian(n), {precision, triangle}));
      }
    }
    verify(solve(solver, random_hermitian(8 * setup.ranks + 15), {precision}));  // Two blocks on a rank.
  }
}

TEST_CASE("every size up to 130") {
  EIG_FOR_EACH_SETUP(2);
  Solver solver(setup.tuned({.block_width = 24,
                             .bandwidth = 12,
                             .deferred_columns = 36,
                             .leaf_size = 16,
                             .slab_width = 40,
                             .tile = 32,
                             .group_width = 24}));
  for (Index n = 0; n <= 130; ++n) verify(solve(solver, random_hermitian(n), {precision_for(n + n / 4)}));
}

TEST_CASE("the library's own tuning") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.plain().check(true));
  for (const Precision precision : kPrecisions) {
    for (const Index n : {0, 1, 2, 20, 65, 193}) verify(solve(solver, random_hermitian(n), {precision}));
  }
}

TEST_CASE("tunings of one, and tunings larger than the matrix") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Index size = GENERATE(1, 100);
  CAPTURE(size);
  Solver solver(setup.tuned({size, size, size, size, size, size, size}));
  for (const Precision precision : kPrecisions) verify(solve(solver, random_hermitian(11), {precision}));
}

TEST_CASE("narrow bands") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Index bandwidth = GENERATE(1, 2, 3);
  CAPTURE(bandwidth);
  Solver solver(setup.tuned({.bandwidth = bandwidth}));
  for (const Precision precision : kPrecisions) verify(solve(solver, random_hermitian(29), {precision}));
}

TEST_CASE("a band of 64, with either kernel for its reflectors") {
  EIG_FOR_EACH_SETUP(1, 3);
  const char* kernel = GENERATE("auto", "portable");
  CAPTURE(kernel);
  Solver solver(setup.tuned(kTensorCoreTuning).set("reflector-kernel", kernel));
  for (const Precision precision : kPrecisions) {
    verify(solve(solver, random_hermitian(setup.ranks == 1 ? 130 : 267), {precision}));
  }
}

TEST_CASE("the other bands of the tensor cores, with split products") {
  const Index band = GENERATE(32, 128);
  CAPTURE(band);
  Solver solver(
      Setup{Reduction::two_stage, 1}.tuned({128, band, 256, 32, 200, 64, 100}).set("split-single", "on"));
  for (const Precision precision : kPrecisions) verify(solve(solver, random_hermitian(401), {precision}));
}

TEST_CASE("a band of 100") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned({100, 100, 200, 32, 90, 64, 100}));
  for (const Precision precision : kPrecisions) verify(solve(solver, random_hermitian(317), {precision}));
}

TEST_CASE("a band of 512") {
  EIG_FOR_EACH_SETUP(2);
  Solver solver(setup.tuned({512, 512, 1024, 32, 400, 256, 512}));
  verify(solve(solver, random_hermitian(1100)));
}

TEST_CASE("matrices with little to eliminate") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  for (const auto& named : hard_matrices(27)) {
    INFO(named.first);
    for (const Precision precision : kPrecisions) {
      verify(solve(solver, with_phases(named.second, precision), {precision}));
    }
  }
}

TEST_CASE("matrices with little to eliminate, in a band of 64") {
  EIG_FOR_EACH_SETUP(1);
  Solver solver(setup.tuned(kTensorCoreTuning));
  for (const auto& named : hard_matrices(150)) {
    INFO(named.first);
    for (const Precision precision : {Precision::s, Precision::z}) {
      verify(solve(solver, with_phases(named.second, precision), {precision}));
    }
  }
}

TEST_CASE("hard matrices in single precision, with split products") {
  EIG_FOR_EACH_SETUP(1, 2);
  Solver solver(setup.tuned(kTensorCoreTuning).set("split-single", "on"));
  const Index n = setup.ranks == 1 && setup.reduction == Reduction::two_stage ? 270 : 70;
  auto matrices = hard_matrices(n);
  for (const double scale : {1e-36, 1e-8, 1.0, 1e36}) {
    matrices.emplace_back("scaled", random_hermitian(n));
    for (Entry& x : matrices.back().second.entries) x *= scale;
  }
  matrices.emplace_back("one huge pair", random_hermitian(n));
  matrices.back().second(17, 2) = matrices.back().second(2, 17) = 3e38;
  for (const auto& named : matrices) {
    INFO(named.first);
    for (const Precision precision : {Precision::s, Precision::c})
      verify(solve(solver, with_phases(named.second, precision), {precision}));
  }
}

TEST_CASE("the accuracy does not depend on the scale") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  for (const Precision precision : kPrecisions) {
    const double far = is_single(precision) ? 1e18 : 1e150;
    for (const double scale : {1e-8, 1e-16, 1 / far, far, 1 / far / far, far * far}) {
      CAPTURE(scale);
      Dense a = random_hermitian(21);
      for (Entry& x : a.entries) x *= scale;
      verify(solve(solver, a, {precision}));
    }
  }
}

TEST_CASE("entries near the largest number are an error only if an eigenvalue is too large") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  for (const Precision precision : kPrecisions) {
    const double huge = is_single(precision) ? 3e38 : 1.5e308;
    Dense a = random_hermitian(21);
    a(17, 2) = a(2, 17) = huge;
    verify(solve(solver, a, {precision}));

    a(2, 2) = a(17, 17) = huge;
    const Error error = failure_of(solver, a, {.precision = precision, .sink = Place::in_place});
    CHECK(error.code() == ErrorCode::overflow);
    CHECK_FALSE(error.input_overwritten());
  }
}

TEST_CASE("eigenvalues alone") {
  EIG_FOR_EACH_SETUP(1, 3, 8);
  Solver solver(setup.tuned().check(true));
  for (const Precision precision : kPrecisions) {
    for (const Index n : {Index{0}, Index{1}, Index{2}, kSmall}) {
      const Solution solution =
          solve(solver, random_hermitian(n), {.precision = precision, .sink = Place::nowhere});
      verify(solution);
      CHECK_FALSE(solution.result.accuracy().has_value());
    }
  }
}

TEST_CASE("subsets by index, by value and by fraction") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Options all = setup.tuned().check(true);
  Solver solver(all);
  Index turn = 0;
  const auto expect = [&](const Options& options, Index first, Index last) {
    solver.configure(options);
    for (const Place sink : {Place::host, Place::callback, Place::in_place, Place::nowhere}) {
      const Precision precision = precision_for(turn + turn / 4);
      ++turn;
      const Dense a = with_phases(with_spectrum(one_to(25)), precision);
      verify(solve(solver, a, {.precision = precision, .sink = sink}), first, last);
    }
  };
  expect(Options(all).select_indices(0, 1), 0, 1);
  expect(Options(all).select_indices(5, 22), 5, 22);
  expect(Options(all).select_values(3.5, 19.5), 3, 19);
  expect(Options(all).select_values(-HUGE_VAL, 2.5), 0, 2);
  expect(Options(all).select_fraction(0.25, 0.75), 6, 18);
  expect(Options(all).set("irange", "2,4"), 1, 4);
  expect(Options(all).set("vrange", "20.5,1e9"), 20, 25);
  expect(Options(all).set("fraction", "0.5,1"), 12, 25);
  expect(Options(all).select_values(1, 2).select_all(), 0, 25);
  // Empty selections.
  expect(Options(all).select_indices(7, 7), 7, 7);
  expect(Options(all).select_values(7.25, 7.75), 7, 7);
  expect(Options(all).select_values(100, 200), 25, 25);
}

TEST_CASE("a range of values excludes its low end and includes its high end") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().select_values(3, 9));
  const Dense a =
      hermitian(20, [](Index i, Index j) { return static_cast<double>(i == j ? i * 7 % 20 : 0); });
  for (const Precision precision : kPrecisions) verify(solve(solver, a, {precision}), 4, 10);
}

TEST_CASE("the top pair alone") {
  EIG_FOR_EACH_SETUP(1, 3, 8);
  Solver solver(setup.tuned().check(true).select_indices(kSmall - 1, kSmall));
  for (const Precision precision : kPrecisions) {
    verify(solve(solver, random_hermitian(kSmall), {.precision = precision, .room = 1}), kSmall - 1, kSmall);
  }
}

TEST_CASE("a subset whose edges cut clusters") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true).select_indices(7, 33));
  for (const Precision precision : kPrecisions) {
    for (const double spacing : {0.0, 4 * epsilon(precision)}) {
      std::vector<double> values = one_to(kSmall);
      for (double& value : values) value = std::ceil(value / 14) + spacing * value;
      verify(solve(solver, with_phases(with_spectrum(values), precision), {precision}), 7, 33);
    }
  }
}

}  // namespace eig::solve_test
