// Eigenvectors by inverse iteration, on spectra that try each of its rules.
#include <cmath>
#include <map>

#include "solve/harness.hpp"

namespace eig::solve_test {

namespace {

constexpr Index kOrder = 144;

// Returns Q diag(value(k)) Q^H, for the eigenvectors Q of a random matrix.
Dense hidden(Precision precision, const std::function<double(Index k, double along)>& value) {
  const Dense identity = hermitian(kOrder, [](Index i, Index j) { return Entry(i == j ? 1 : 0); });
  const Dense q = reference_pairs({rounded(random_hermitian(kOrder), precision), identity}).u;
  std::vector<double> values;
  for (Index k = 0; k < kOrder; ++k) values.push_back(value(k, static_cast<double>(k) / kOrder));
  return hermitian(kOrder, [&](Index i, Index j) {
    Entry sum = 0;
    for (Index k = 0; k < kOrder; ++k)
      sum += q(i, k) * values[static_cast<std::size_t>(k)] * std::conj(q(j, k));
    return i == j ? Entry(sum.real()) : sum;
  });
}

struct Trial {
  const char* name;
  Dense a;
  Index least_iterated, most_iterated;  // These hold in double precision.
};

std::vector<Trial> trials(Precision p) {
  const auto step = [](Index k, Index length) {
    return std::floor(static_cast<double>(k) / static_cast<double>(length));
  };
  const auto lattice = [](Index i, Index j) {
    return Entry(i - j == 12 || (i - j == 1 && i % 12 != 0) ? 1 : 0);
  };
  const auto chain = [](double disorder) {
    return hermitian(kOrder, [=](Index i, Index j) {
      return Entry(i == j ? disorder * random_entry(i, i).real() : i - j == 1);
    });
  };
  return {
      {"random", random_hermitian(kOrder), kOrder, kOrder},
      {"one outlier", hermitian(kOrder, [](Index i, Index j) { return random_entry(i, j) + 1.0; }),
       kOrder / 2, kOrder},
      {"all pairs", hidden(p, [&](Index k, double) { return step(k, 2); }), kOrder, kOrder},
      {"near pairs", hidden(p, [&](Index k, double x) { return step(k, 2) + 1e-8 * x; }), kOrder, kOrder},
      {"clusters of 19", hidden(p, [&](Index k, double x) { return step(k, 19) + 1e-7 * x; }), kOrder,
       kOrder},
      {"levels of 29", hidden(p, [&](Index k, double) { return step(k, 29); }), kOrder, kOrder},
      {"square lattice", with_phases(hermitian(kOrder, lattice), p), kOrder, kOrder},
      {"chain", with_phases(chain(0), p), kOrder, kOrder},
      {"localized", with_phases(chain(4), p), kOrder, kOrder},
      {"diagonal",
       hermitian(kOrder, [](Index i, Index j) { return Entry(i == j ? 2 + random_entry(i, i).real() : 0); }),
       kOrder, kOrder},
      {"a null space of 40", hidden(p, [](Index k, double x) { return k < 40 ? 0 : x; }), kOrder - 40,
       kOrder - 40},
      {"a crowd in the middle", hidden(p, [](Index k, double x) { return k >= 50 && k < 90 ? 0.5 : x; }),
       kOrder - 40, kOrder - 40},
      {"geometric over 3 decades", hidden(p, [](Index, double x) { return std::pow(1e-3, x); }), 20,
       kOrder - 1},
      {"geometric over 12 decades", hidden(p, [](Index, double x) { return std::pow(1e-12, x); }), 5,
       kOrder / 2},
      // Each of these is within rounding of the next, and yet together they are too wide to share a shift.
      {"a cluster that stays poor",
       hidden(p, [](Index k, double x) { return k < 30 ? 1.3e-15 * static_cast<double>(k) : x; }),
       kOrder - 30, kOrder - 30}};
}

}  // namespace

// Clusters straddle the blocks of the projection, the slabs and the ranks.
TEST_CASE("inverse iteration is right on every kind of spectrum", "[iteration]") {
  const Precision precision = GENERATE(Precision::s, Precision::d, Precision::c, Precision::z);
  const int ranks = GENERATE(1, 3);
  const Index bandwidth = ranks == 1 ? 32 : 5;
  Solver solver(Setup{Reduction::two_stage, ranks, true}.tuned({.block_width = 32,
                                                                .bandwidth = bandwidth,
                                                                .deferred_columns = 32,
                                                                .leaf_size = 16,
                                                                .slab_width = 25,
                                                                .tile = 8}));
  for (const Trial& trial : trials(precision)) {
    CAPTURE(trial.name, precision, ranks);
    const Solution solution = solve(solver, trial.a, {.precision = precision});
    verify(solution);
    CHECK(solution.result.iterated_vectors() >= trial.least_iterated);
    if (!is_single(precision)) CHECK(solution.result.iterated_vectors() <= trial.most_iterated);
  }
}

TEST_CASE("a subset may begin and end inside a cluster", "[iteration]") {
  const int ranks = GENERATE(1, 2);
  const Dense a =
      hidden(Precision::z, [](Index k, double) { return std::floor(static_cast<double>(k) / 20); });
  Solver solver(Setup{Reduction::two_stage, ranks, true}.tuned({.slab_width = 9}).select_indices(13, 67));
  const Solution solution = solve(solver, a, {.precision = Precision::z});
  verify(solution, 13, 67);
  CHECK(solution.result.iterated_vectors() == 67 - 13);
}

TEST_CASE("the route can be forced either way, unless the reduction forbids it", "[iteration]") {
  const Dense a = random_hermitian(kSmall);
  Solver solver(one_rank().set("eigenvectors", "reflectors"));
  CHECK(solve(solver, a).result.iterated_vectors() == 0);
  const Options iterating = one_rank().set("eigenvectors", "inverse-iteration");
  solver.configure(iterating);
  const Result result = solve(solver, a).result;
  CHECK(result.iterated_vectors() == kSmall);
  CHECK(result.reduction() == Reduction::two_stage);
  for (const Options& contrary :
       {Options(iterating).reduction(Reduction::one_stage), Options(iterating).set("bandwidth", "33")}) {
    solver.configure(contrary);
    CHECK_THAT(failure_of(solver, a).what(), contains("inverse iteration needs the two-stage reduction"));
  }
}

TEST_CASE("at N = 110,000 the plan for one H100 iterates, and holds no block column on the host",
          "[iteration][cpu]") {
  const Estimate plan = project<double>(Options().gpus(1), 110'000);
  std::map<std::string, double> stages;
  for (const StageTime& stage : plan.stages()) stages[stage.name] = stage.seconds;
  CHECK(stages.contains("inverse_iteration"));
  CHECK(plan.peak_host_bytes() == 0);
}

}  // namespace eig::solve_test
