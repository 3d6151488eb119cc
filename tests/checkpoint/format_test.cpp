// The stored format. The folder format1 holds states that its first release wrote. They must never be
// changed, and every later release must go on from them.
#include "checkpoint/job.hpp"
#include "checkpoint/pace.hpp"

namespace eig::solve_test {
namespace {

constexpr Index kOrder = 7;

struct Stored {
  Result result;
  Dense u, sum;
};

// These entries are the same on every machine. The last function of the basis is a copy of the first.
const Dense kA =
    hermitian(kOrder, [](Index i, Index j) { return static_cast<double>((i * j + 3 * i + 3 * j) % 11 - 5); });
const Dense kB = hermitian(kOrder, [](Index i, Index j) {
  return i % 6 == j % 6 ? 8 : (i % 6 + j % 6) % 3 == 0 ? 1 : 0;
});

// Between them, the two problems use every kind of file.
Stored solve_stored(Options options, bool is_generalized) {
  const Square<double> a(kA), b(kB);
  Square<double> u(kOrder), sum(kOrder);
  const auto halves = [](auto /*values*/, std::span<double> weights) { std::ranges::fill(weights, 0.5); };
  options.set("bandwidth", "2")
      .set("eigenvectors", is_generalized ? "reflectors" : "inverse-iteration")
      .check(true);
  const Result result = is_generalized ? Solver(options.metric_threshold(1e-6))
                                             .solve(a.input().with_metric(b.input()),
                                                    u.output().with_function(halves, sum.output()))
                                       : Solver(options.select_smallest(6)).solve(a.input(), u.output());
  return {result, u.first(6), sum.first(kOrder)};
}

TEST_CASE("the states of the first format are resumed", "[checkpoint]") {
  const test::Scratch scratch;
  int states = 0;
  for (const auto& entry : std::filesystem::directory_iterator(EIGMG_FORMAT1_DIR)) {
    const std::string name = entry.path().filename();
    CAPTURE(name);
    ++states;
    const bool is_generalized = name.starts_with("generalized");
    write_snapshot(snapshot_of(entry.path()), scratch / "checkpoint");
    const Stored found = solve_stored(one_rank().checkpoint(scratch / "checkpoint"), is_generalized);
    CHECK(found.result.resumed_from() > 0);
    CHECK(has_stage(found.result, "panel_reflectors") != name.ends_with("check"));

    const Dense b = is_generalized ? kB : unit_matrix(kOrder);
    const Pairs exact = canonical_pairs(kA, b, 1e-6);
    for (std::size_t k = 0; k < 6; ++k)
      CHECK(std::abs(found.result.values().at(k) - exact.values.at(k)) < 1e-13);
    const auto value = [&](Index k) { return exact.values.at(static_cast<std::size_t>(k)); };
    CHECK(distance(adjoint(found.u) * b * found.u, unit_matrix(6)) < 1e-13);
    CHECK(distance(adjoint(found.u) * kA * found.u, diagonal_matrix(6, value)) < 1e-13);
    if (is_generalized) CHECK(distance(found.sum, outer_sum(exact.u, [](Index) { return 0.5; })) < 1e-13);
  }
  CHECK(states == 6);
}

TEST_CASE("by default, saves take at most a tenth of the time", "[checkpoint]") {
  for (const double bytes_per_second : {1e7, 1e9, 1e11}) {
    impl::Pace pace(std::nullopt);
    const Index bytes = 40'000'000'000;
    double now = 0, spent = 0;
    int saves = 0;
    const auto write = [&](Index count, double slowness) {
      const double seconds = slowness * static_cast<double>(count) / bytes_per_second;
      pace.add_timed(count, seconds);
      spent += seconds;
      now += seconds;
    };
    for (int point = 0; point < 10000; ++point) {
      now += 10;
      if (pace.wants_trial(now)) write(Index{1} << 20, 1);
      if (!pace.is_due(now, bytes)) continue;
      write(bytes, 1.15);
      pace.note_save(now);
      ++saves;
      REQUIRE(spent <= now / 10);
    }
    CHECK(saves >= 1);
  }
}

}  // namespace
}  // namespace eig::solve_test
