// Placements, callbacks, results and the full check.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "solve/harness.hpp"

namespace eig::solve_test {

namespace {

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

// Not derived from std::exception, so that only a faithful rethrow delivers it.
struct Refusal {
  int call;
};

}  // namespace

TEST_CASE("eigh overwrites a matrix with its eigenvectors") {
  EIG_FOR_EACH_SETUP(1);
  std::vector<double> a{2, 1, NAN, 2};
  const std::vector<double> values = eigh(a.data(), 2, setup.plain()).values();
  REQUIRE(values.size() == 2);
  for (const double error : {values[0] - 1, values[1] - 3, a[0] * a[1] + 0.5, a[2] * a[3] - 0.5}) {
    CHECK(std::abs(error) < 1e-14);
  }
  CHECK(eigh<float>(nullptr, 0, setup.plain()).values().empty());
}

TEST_CASE("every source with every sink, with and without the full check") {
  EIG_FOR_EACH_SETUP(1, 3);
  const bool checked = GENERATE(false, true);
  CAPTURE(checked);
  Solver solver(setup.tuned().check(checked));
  const Dense a = random_hermitian(27);
  int turn = checked ? 2 : 0;
  for (const Place source : {Place::host, Place::callback}) {
    for (const Place sink : {Place::host, Place::callback, Place::in_place}) {
      if (source == Place::callback && sink == Place::in_place) continue;
      for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
        const Solution solution = solve(solver, a, {kPrecisions[turn % 4], triangle, source, sink, turn % 3});
        ++turn;
        verify(solution);
        CHECK(solution.result.accuracy().has_value() == checked);
        CHECK(has_stage(solution.result, "check") == checked);
      }
    }
  }
}

TEST_CASE("the full check of a solve in place reads the original, if it is given one") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  const Dense a = random_hermitian(kSmall), other = random_hermitian(kSmall, 2);
  for (const Precision precision : kPrecisions) {
    const Error error =
        failure_of(solver, a, {.precision = precision, .sink = Place::in_place, .original = &other});
    CHECK(error.code() == ErrorCode::check_failed);
    CHECK(error.input_overwritten());
    REQUIRE(error.refused() != nullptr);
    CHECK_FALSE(error.refused()->accuracy().value().ok);

    const Solution spared =
        solve(solver, a, {.precision = precision, .sink = Place::in_place, .original = &a});
    const Solution copied = solve(solver, a, {.precision = precision, .sink = Place::in_place});
    verify(spared);
    verify(copied);
    CHECK(spared.result.peak_host_bytes() < copied.result.peak_host_bytes());
  }
}

TEST_CASE("a callback's exception reaches the caller, and the solver works afterwards") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  const Dense a = random_hermitian(27);
  int calls = 0, refused_call = -1;
  const auto count_call = [&] {
    if (calls++ == refused_call) throw Refusal{refused_call};
  };
  const auto input = Input<double>::callback(a.rows, [&](const Block<double>& block) {
    count_call();
    for (Index j = 0; j < block.columns; ++j) {
      for (Index i = 0; i < block.rows; ++i)
        block(i, j) = a(block.first_row + i, block.first_column + j).real();
    }
  });
  const auto output = Output<double>::callback([&](const auto&, auto) { count_call(); });
  solver.solve(input, output);

  const int total = calls;
  for (refused_call = 0; refused_call < total; ++refused_call) {
    calls = 0;
    int caught = -1;
    try {
      solver.solve(input, output);
    } catch (const Refusal& refusal) {
      caught = refusal.call;
    }
    CHECK(caught == refused_call);
    CHECK(calls == refused_call + 1);
  }
  verify(solve(solver, a));
}

TEST_CASE("a callback's exception keeps its type even if it is derived from Error") {
  EIG_FOR_EACH_SETUP(1, 3);
  struct DiskFull : Error {
    DiskFull() : Error(ErrorCode::io, "full") {}
  };
  Solver solver(setup.tuned());
  const double a = 1;
  const auto refuse = [](const auto&...) { throw DiskFull(); };
  CHECK_THROWS_AS(solver.solve(Input<double>::callback(1, refuse)), DiskFull);
  CHECK_THROWS_AS(solver.solve(Input<double>::host(&a, 1, 1), Output<double>::callback(refuse)), DiskFull);
}

TEST_CASE("a callback cannot use the solver that called it") {
  EIG_FOR_EACH_SETUP(2);
  Solver solver(setup.tuned());
  const double a = 5;
  const auto input = Input<double>::host(&a, 1, 1);
  std::optional<ErrorCode> solving, configuring;
  const auto reenter = [&](const auto&...) {
    solving = code_of([&] { solver.solve(input); });
    configuring = code_of([&] { solver.configure({}); });
  };
  CHECK(solver.solve(input, Output<double>::callback(reenter)).values() == std::vector{a});
  CHECK(solving == ErrorCode::invalid_argument);
  CHECK(configuring == ErrorCode::invalid_argument);
}

TEST_CASE("the same call gives the same bits, however the ranks interleave") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned()), other(setup.tuned().set("checked", "77"));
  const Dense a = random_hermitian(kSmall);
  for (const Precision precision : kPrecisions) {
    const Solution first = solve(solver, a, {precision});
    verify(first);
    for (Solver* again : {&solver, &other}) {
      const Solution second = solve(*again, a, {precision});
      CHECK(same_bits(first.result.values(), second.result.values()));
      CHECK(same_bits(first.u.entries, second.u.entries));
    }
  }
}

TEST_CASE("a solver can be moved and configured anew, and its result says what ran") {
  Solver first(setups({1}).front().tuned());
  Solver solver = std::move(first);
  for (const Setup& setup : setups({3, 1, 2})) {
    CAPTURE(setup);
    solver.configure(setup.tuned());
    const Solution solution = solve(solver, random_hermitian(kSmall));
    verify(solution);
    const Result& result = solution.result;
    CHECK(result.backend() == backend_under_test());
    CHECK(result.reduction() == setup.reduction);
    CHECK(result.ranks() == setup.ranks);
    CHECK_FALSE(result.stages().empty());
    CHECK(result.peak_device_bytes() * setup.ranks >= kSmall * kSmall / 2 * 8);
    CHECK(result.disk_bytes() == 0);
    CHECK((result.communicated_bytes() > 0 || setup.ranks == 1));
  }
  solver.configure(one_rank());
  const Solution solution = solve(solver, random_hermitian(kSmall));
  verify(solution);
  CHECK(solution.result.reduction() != Reduction::automatic);
}

TEST_CASE("offsets into the caller's array pass 2^31 and 2^32") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  // In the second, the leading dimension alone does not fit 32 bits.
  for (const auto& shape : {std::pair{kSmall, Index{1} << 27}, std::pair{Index{3}, Index{1} << 32}}) {
    const Index n = shape.first, padding = shape.second;
    if (!can_map(n * (n + padding) * Index{sizeof(Entry)})) {
      report_skip("a leading dimension of " + std::to_string(n + padding), "the address space was refused");
      continue;
    }
    for (const Precision precision : kPrecisions) {
      for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
        verify(
            solve(solver, random_hermitian(n), {precision, triangle, Place::host, Place::in_place, padding}));
      }
    }
  }
}

TEST_CASE("Solver::check passes right pairs, and measures wrong ones as the formulas do") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Index count = GENERATE(as<Index>{}, kSmall, 20);
  Solver solver(setup.tuned().select_indices(kSmall - count, kSmall));
  for (const Precision precision : kPrecisions) {
    CAPTURE(count, precision);
    // The largest magnitude is in every subset, so that the 2-norm is known.
    Dense a = random_hermitian(kSmall);
    for (Index i = 0; i < kSmall; ++i) a(i, i) += 3;
    const Solution right = solve(solver, a, {precision});
    const std::vector<double> values = right.result.values();
    CHECK(check(solver, right.a, values, right.u, precision).ok);

    const auto expect_refusal = [&](const std::vector<double>& w, const Dense& u) {
      const Accuracy want = measure(right.a, values.back(), w, u, precision);
      const Accuracy got = check(solver, right.a, w, u, precision);
      CHECK_FALSE(want.ok);
      CHECK_FALSE(got.ok);
      for (const auto figure :
           {&Accuracy::residual, &Accuracy::orthogonality, &Accuracy::worst_pair, &Accuracy::worst_overlap}) {
        CHECK(std::abs(got.*figure - want.*figure) <= want.*figure / 20 + 30 * epsilon(precision));
      }
    };
    const double flaw = 2e4 * epsilon(precision);
    Dense spoiled = right.u, repeated = right.u;
    spoiled(30, 11) += flaw;
    expect_refusal(values, rounded(spoiled, precision));

    std::vector<double> wrong = values;
    wrong[11] = wrong[10];
    for (Index i = 0; i < kSmall; ++i) repeated(i, 11) = repeated(i, 10);
    expect_refusal(wrong, repeated);

    wrong = values;
    wrong[11] += flaw;
    expect_refusal(wrong, right.u);

    spoiled(30, 11) = NAN;
    CHECK_FALSE(check(solver, right.a, values, spoiled, precision).ok);
  }
}

}  // namespace eig::solve_test
