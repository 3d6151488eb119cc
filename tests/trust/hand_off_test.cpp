// Small problems that go to the vendor's solver, and the way back to our own stages.
#include <algorithm>
#include <iostream>

#include "solve/arrays.hpp"
#include "solve/hard_matrices.hpp"
#include "solve/relative.hpp"
#include "trust/trials.hpp"
#include "trust/vendor_stand_in.hpp"

namespace eig::solve_test {

TEST_CASE("only a GPU hands off by itself", "[hand-off]") {
  Solver solver(one_rank().check(true));
  for (const Precision precision : kPrecisions) {
    for (const Index n : {1, 2, 33, 150}) {
      const Solution solution = solve(solver, random_hermitian(n), {precision});
      verify(solution);
      CHECK(solution.result.handed_off() == on_card());
    }
  }
}

TEST_CASE("a hand-off serves every type, placement, subset and form", "[hand-off]") {
  Injector injector;
  const VendorStandIn vendor(injector);
  // In checked mode what nobody wrote is NaN. Outside it, the stages really share their memory.
  const bool checked = GENERATE(false, true);
  const Options options =
      checked ? Setup{Reduction::automatic, 1}.tuned().set("hand-off", "always") : one_rank().check(true);
  Solver solver(options);
  const Dense a = random_hermitian(kSmall), b = dominant_metric(kSmall);
  int turn = 0;
  for (const Place sink : {Place::host, Place::callback, Place::in_place, Place::nowhere}) {
    for (const Precision precision : kPrecisions) {
      const Index first = ++turn % 3 == 0 ? 7 : 0, last = turn % 3 == 0 ? 30 : kSmall;
      Call call{precision, turn % 5 < 2 ? Triangle::upper : Triangle::lower,
                sink == Place::callback ? Place::callback : Place::host, sink};
      if (turn % 7 < 3)
        call.metric = {&b, static_cast<Form>(turn % 7 + 1), call.triangle, Place::host, Place::in_place};
      CAPTURE(checked, turn);
      solver.configure(Options(options).select_indices(first, last));
      const Solution solution = solve(solver, a, call);
      verify(solution, first, last);
      CHECK(solution.result.handed_off());
      CHECK(has_stage(solution.result, "cusolver"));
      CHECK_FALSE(has_stage(solution.result, "divide_and_conquer"));
      CHECK(same_bits(solve(solver, a, call), solution));
    }
  }
  const std::vector<double> values = reference_values(rounded(a, Precision::d));
  solver.configure(Options(options).select_values((values[4] + values[5]) / 2, (values[8] + values[9]) / 2));
  verify(solve(solver, a, {.room = 4}), 5, 9);
  CHECK(failure_of(solver, a, {.room = 3}).code() == ErrorCode::invalid_argument);
  solver.configure(Options(options).select_values(1e3, 1e4));
  CHECK(solve(solver, a).result.values().empty());
}

TEST_CASE("a hand-off keeps the input checks, the scaling and the limits on hard matrices", "[hand-off]") {
  Injector injector;
  const VendorStandIn vendor(injector);
  Solver solver(one_rank());
  Dense bad = random_hermitian(kSmall);
  bad(20, 3) = NAN;
  CHECK(failure_of(solver, bad, {.sink = Place::in_place}).code() == ErrorCode::not_finite);
  CHECK(vendor.solves == 0);
  for (const double size : {1e-300, 1e300}) {
    const Solution solution =
        solve(solver, hermitian(kSmall, [=](Index i, Index j) { return size * random_entry(i, j); }));
    verify(solution);
    CHECK(solution.result.handed_off());
  }

  int cases = 0, handed_off = 0;
  for (const auto& named : hard_matrices(on_card() ? 200 : 38)) {
    for (const Precision precision : kPrecisions) {
      CAPTURE(named.first, precision);
      const Solution solution = solve(solver, with_phases(named.second, precision), {precision});
      verify(solution);
      ++cases;
      handed_off += solution.result.handed_off();
    }
  }
  CHECK(handed_off > 0);
  std::cout << "Hard matrices: " << cases << ", solved by the vendor: " << handed_off << '\n';
}

TEST_CASE("a graded matrix is not handed off", "[hand-off][scales]") {
  Injector injector;
  const VendorStandIn vendor(injector);
  Solver solver(one_rank().set("hand-off", "always"));
  const Dense a = in_units(correlation(kSmall), [](Index i) { return std::pow(0.5, i); });
  CHECK(relative_error(solve(solver, a).result.values(), definite_values(a)) < 1e-12);
  CHECK(vendor.solves == 0);
}

TEST_CASE("any failure of the vendor leads to the bits of our own stages", "[hand-off]") {
  const Flaw flaw = GENERATE(Flaw::absent, Flaw::refusal, Flaw::status, Flaw::info, Flaw::nan_value,
                             Flaw::wrong_value, Flaw::wrong_vector, Flaw::repeated_vector);
  CAPTURE(flaw);
  Injector injector;
  VendorStandIn vendor(injector);
  vendor.flaw = flaw;
  // Its two largest eigenvalues are equal, so that a repeated vector shows only in the very last test.
  std::vector<double> spectrum;
  for (Index i = 0; i < kSmall; ++i) spectrum.push_back(static_cast<double>(std::min(i, kSmall - 2)));
  const Dense a = with_spectrum(spectrum), b = dominant_metric(kSmall);
  const bool tried = flaw != Flaw::absent && flaw != Flaw::refusal;

  Solver solver(one_rank());
  const auto expect_fallback = [&](Options options, const Call& call, Index first) {
    solver.configure(options.select_indices(first, kSmall));
    const Solution solution = solve(solver, a, call);
    verify(solution, first, kSmall);
    CHECK_FALSE(solution.result.handed_off());
    CHECK(has_stage(solution.result, "cusolver") == tried);
    solver.configure(options.set("hand-off", "never"));
    const Solution own = solve(solver, a, call);
    CHECK(same_bits(solution, own));
    CHECK(solution.result.reduction() == own.result.reduction());
  };
  expect_fallback(one_rank(), {.sink = Place::in_place}, 0);
  expect_fallback(one_rank(), {.precision = Precision::c, .sink = Place::callback}, 30);
  expect_fallback(one_rank(), {.precision = Precision::z, .sink = Place::in_place, .metric = {&b}}, 0);
  if (flaw < Flaw::wrong_vector) expect_fallback(one_rank(), {.sink = Place::nowhere}, 0);
}

TEST_CASE("a function under a metric threshold is right whether the vendor serves or not", "[hand-off]") {
  Injector injector;
  VendorStandIn vendor(injector);
  vendor.flaw = GENERATE(Flaw::none, Flaw::info, Flaw::wrong_value);
  const Dense a = random_hermitian(kSmall), b = dependent_overlaps(kSmall, 4, 0, Precision::z);
  const Square<Entry> in(a), metric(b);
  Square<Entry> p(kSmall);
  const auto ones = [](auto, std::span<double> weights) { std::fill_n(weights.begin(), 9, 1); };
  const Result result =
      Solver(one_rank().metric_threshold(1e-7))
          .solve(in.input().with_metric(metric.input()), Output<Entry>().with_function(ones, p.output()));
  CHECK(result.handed_off() == (vendor.flaw == Flaw::none));
  CHECK(distance(p.first(kSmall), outer_sum(canonical_pairs(a, b, 1e-7).u, [](Index k) { return k < 9; })) <
        1e-12);
}

TEST_CASE("a sum over the vendor's refused vectors is thrown away", "[hand-off]") {
  Injector injector;
  VendorStandIn vendor(injector);
  vendor.flaw = Flaw::repeated_vector;
  Square<double> p(unit_matrix(kSmall));
  const auto ones = [](auto, std::span<double> weights) { std::ranges::fill(weights, 1); };
  CHECK_FALSE(
      Solver(one_rank()).solve(p.input(), Output<double>().with_function(ones, p.output())).handed_off());
  CHECK(distance(p.first(kSmall), unit_matrix(kSmall)) < 1e-14);
}

TEST_CASE("the plan hands off only small problems that are left to it, and that fit", "[hand-off]") {
  Injector injector;
  const VendorStandIn vendor(injector);
  Solver solver(one_rank());
  const auto plan = [&](const Options& options, Index n = kSmall) {
    solver.configure(options);
    return solver.plan<double>(n);
  };
  const Options always = one_rank().set("hand-off", "always");
  CHECK_FALSE(plan(one_rank(), 6000).handed_off());
  CHECK(plan(always, 4200).handed_off());
  CHECK_FALSE(plan(one_rank().set("hand-off", "never")).handed_off());
  CHECK_FALSE(plan(one_rank().set("tile", "8")).handed_off());
  CHECK_FALSE(plan(Options(always).reduction(Reduction::one_stage)).handed_off());
  CHECK_FALSE(plan(Options(always).reduction(Reduction::two_stage)).handed_off());
  CHECK_FALSE(plan(Setup{Reduction::automatic, 2}.plain().set("hand-off", "always")).handed_off());

  Index needed = plan(one_rank()).peak_device_bytes();
  for (Estimate less = plan(one_rank()); less.handed_off(); less = plan(one_rank().device_memory(needed - 1)))
    needed = less.peak_device_bytes();
  for (const Index budget : {needed, needed - 1}) {
    const Estimate planned = plan(one_rank().device_memory(budget));
    const Result result =
        solve(solver, random_hermitian(kSmall), {.source = Place::callback, .sink = Place::callback}).result;
    CHECK(planned.handed_off() == (budget == needed));
    CHECK(result.handed_off() == planned.handed_off());
    CHECK(result.reduction() == planned.reduction());
    CHECK(result.peak_device_bytes() == planned.peak_device_bytes());
    CHECK(result.peak_device_bytes() <= budget);
  }
  CHECK(vendor.solves == 1);
}

TEST_CASE("a hand-off reports its progress, and can be cancelled", "[hand-off]") {
  Injector injector;
  VendorStandIn vendor(injector);
  std::string last_stage;
  std::vector<double> fractions;
  Solver solver(one_rank().progress([&](const Progress& now) {
    fractions.push_back(now.fraction());
    return now.stage() != last_stage;
  }));
  const Dense a = random_hermitian(kSmall);
  for (const char* stage : {"cusolver", "deliver"}) {
    last_stage = stage;
    const Error error = failure_of(solver, a);
    CHECK(error.code() == ErrorCode::cancelled);
    CHECK_THAT(error.what(), contains(stage));
  }
  last_stage.clear();
  for (const Flaw flaw : {Flaw::none, Flaw::wrong_vector}) {
    vendor.flaw = flaw;
    fractions.clear();
    verify(solve(solver, a));
    REQUIRE(fractions.size() > 2);
    CHECK(std::is_sorted(fractions.begin(), fractions.end()));
    CHECK(fractions.end()[-2] < 1);
    CHECK(fractions.back() == 1);
  }
}

}  // namespace eig::solve_test
