// Random problems under random options against LAPACK, and the hard cases out of core.
#include <algorithm>
#include <iostream>
#include <map>

#include "solve/hard_matrices.hpp"
#include "trust/trials.hpp"

namespace eig::solve_test {

namespace {

double decades(double count) { return std::pow(10.0, count); }

std::vector<double> draw_spectrum(Dice& dice, Index n, Precision precision) {
  const Index shape = dice.between(0, 4), clusters = dice.between(1, 4);
  const double gap = epsilon(precision) * decades(5 * dice.fraction() - 1), span = 20 * dice.fraction();
  const bool signs = dice.one_in(2);
  std::vector<double> values;
  for (Index i = 0; i < n; ++i) {
    const double x = dice.fraction(), sign = signs && dice.one_in(2) ? -1 : 1;
    const auto cluster = static_cast<double>(i % clusters);
    const double choices[] = {cluster + 1, cluster + gap * x, decades(-span * x), 1 + decades(-span * x),
                              i == 0 ? 1 : gap};
    values.push_back(sign * choices[shape]);
  }
  return values;
}

// No entry is far above n.
Dense draw_matrix(Dice& dice, Index n, Precision precision) {
  const std::uint64_t seed = dice.bits();
  const auto noise = [seed](Index i, Index j) { return random_entry(i, j, seed); };
  // Around where squares, or the entries themselves, underflow.
  const double range = is_single(precision) ? 45 : 320, tiny = decades(-range * std::pow(dice.fraction(), 2));
  const Index cut = dice.between(0, n), period = dice.between(2, 21);
  const auto power = [&](Index i, Index j) { return std::pow(tiny, std::abs(noise(j + n, i).real())); };
  using Rule = std::function<Entry(Index, Index)>;
  const Rule rules[] = {noise,
                        [&](Index i, Index j) { return noise(i, j) * power(i, j); },
                        [&](Index i, Index j) { return noise(i, j) * power(i, i) * power(j, j); },
                        [&](Index i, Index j) { return noise(i, j) * (j < cut ? tiny : 1); },
                        [&](Index i, Index j) { return noise(i, j) * (i < cut ? 1 : tiny); },
                        [&](Index i, Index j) { return noise(i, j) * (i - j < period ? 1 : tiny); },
                        [&](Index i, Index j) { return noise(i, j) * tiny + (i == j ? 1.0 : 0.0); },
                        [&](Index i, Index j) { return noise(i, j) * tiny + 1.0; },
                        [&](Index i, Index j) { return noise(i, j).real() > 0.85 ? 1 : 0; },
                        [&](Index i, Index j) { return Entry(0, noise(i, j).real()); },
                        [&](Index i, Index j) {
                          return noise(i, 0) * std::conj(noise(j, 0)) - noise(i, 1) * std::conj(noise(j, 1));
                        },
                        [&](Index i, Index j) { return i == j                         ? 2
                                                       : i == j + 1 || i - j == n - 1 ? -1
                                                                                      : 0; },
                        [&](Index i, Index j) { return 1 / static_cast<double>(i + j + 1); },
                        [&](Index i, Index j) {  // Glued Wilkinson matrices.
                          if (i == j) return static_cast<double>(std::abs(i % period - period / 2));
                          return i != j + 1 ? 0 : i % period == 0 ? std::pow(tiny, 0.1) : 1;
                        }};
  Dense a;
  if (const Index family = dice.between(0, 4); family == 0) {
    a = with_spectrum(draw_spectrum(dice, n, precision));
  } else if (family == 1 && n >= 2 && n % 2 == 0) {
    const auto all = hard_matrices(n);
    a = all[dice.bits() % all.size()].second;
  } else {
    a = hermitian(n, rules[dice.bits() % std::size(rules)]);
  }
  return dice.one_in(2) ? with_phases(a, precision) : a;
}

// Its largest entry becomes `size`.
Dense resized(Dense a, double size, Precision precision) {
  a = rounded(a, precision);
  double largest = 0;
  for (const Entry x : a.entries) largest = std::max(largest, std::abs(x));
  for (Entry& x : a.entries) x = largest > 0 ? x / largest * size : x;
  return a;
}

// Each size may be left to the plan. Small ones cost a GPU too many launches.
void draw_tuning(Dice& dice, Index n, Options& options, std::ostream& story) {
  if (dice.one_in(5)) return;
  for (const std::string name :
       {"block-width", "bandwidth", "deferred-columns", "leaf-size", "slab-width", "tile", "group-width"}) {
    if (dice.one_in(name == "bandwidth" && on_card() ? 2 : 5)) continue;
    const Index least = 1 + n / (on_card() ? 6 : 24);
    const Index size = dice.between(least, least + (dice.one_in(4) ? n : n / 6 + 2));
    options.set(name, std::to_string(size));
    story << ' ' << name << '=' << size;
  }
}

// Returns the indices that it selects. An edge by value lies in a wide gap.
std::pair<Index, Index> draw_selection(Dice& dice, const Dense& a, bool by_index, Options& options) {
  const Index n = a.rows, first = dice.between(0, n),
              last = dice.between(first, dice.one_in(3) ? std::min(first + 2, n) : n);
  const Index how = dice.between(0, 5);
  if (how > 2 || n == 0) return {0, n};
  if (how == 0 && !by_index) {
    const std::vector<double> values = reference_values(a);
    const double norm = std::max(-values.front(), values.back());
    const auto edge = [&](Index k) -> double {
      if (k == 0 || k == n) return k == 0 ? -HUGE_VAL : HUGE_VAL;
      const double below = values[static_cast<std::size_t>(k - 1)],
                   above = values[static_cast<std::size_t>(k)];
      return above - below > 1e-3 * norm ? below / 2 + above / 2 : NAN;
    };
    if (edge(first) < edge(last)) {
      options.select_values(edge(first), edge(last));
      return {first, last};
    }
  }
  const auto part = [n](Index k) { return static_cast<double>(k) / static_cast<double>(n); };
  how == 1 ? options.select_fraction(part(first), part(last)) : options.select_indices(first, last);
  return {first, last};
}

// A GPU's solvers take long to start, so they are kept.
using SolverPool = std::map<std::pair<int, bool>, Solver>;

void try_seed(Index seed, SolverPool& pool) {
  INFO("To repeat: EIGMG_TEST_SEED=" << seed << " EIGMG_TEST_CASES=1 build/bin/test_trust --backend "
                                     << (on_card() ? "cuda" : "cpu") << " '[property]'");
  Dice dice(seed);
  const Index most = dice.among<Index>({4, 20, 45, 45, 90, on_card() ? 200 : 90});
  const Index n = dice.between(0, seed % 100 == 0 ? 500 : most);
  const Setup setup{
      dice.among({Reduction::one_stage, Reduction::two_stage, Reduction::two_stage, Reduction::automatic}),
      dice.among({1, 1, 1, 2, 3, on_card() ? 1 : 5})};
  const auto triangle = [&] { return dice.among({Triangle::lower, Triangle::upper}); };
  Call call{
      .precision = kPrecisions[dice.between(0, 3)],
      .triangle = triangle(),
      .source = dice.among({Place::host, Place::host, Place::callback}),
      .sink = dice.among({Place::host, Place::callback, Place::in_place, Place::in_place, Place::nowhere}),
      .padding = dice.between(0, 3)};
  if (call.source == Place::callback && call.sink == Place::in_place) call.sink = Place::host;

  // The judge of a generalized problem does not scale it.
  const bool generalized = dice.one_in(4);
  const double reach = generalized ? 6 : is_single(call.precision) ? 34 : 304;
  const auto draw_size = [&] {
    return decades(reach * dice.among({0.0, -1.0, 1.0, 2 * dice.fraction() - 1}));
  };
  const Dense shape = draw_matrix(dice, n, call.precision);
  const Dense a = resized(shape, draw_size(), call.precision);
  Dense b;
  if (generalized) {
    const double condition = decades(dice.fraction() * (is_single(call.precision) ? 3 : 10));
    std::vector<double> values(static_cast<std::size_t>(n));
    for (double& value : values) value = std::pow(condition, -dice.fraction());
    b = dice.one_in(2) ? dominant_metric(n) : with_phases(with_spectrum(values), call.precision);
    b = resized(b, draw_size(), call.precision);
    call.metric = {&b, static_cast<Form>(dice.between(1, 3)), triangle(), Place::host,
                   dice.among({Place::nowhere, Place::in_place})};
  }

  std::ostringstream story;
  story << "n=" << n << " ranks=" << setup.ranks << " reduction=" << static_cast<int>(setup.reduction)
        << " form=" << (generalized ? static_cast<int>(call.metric.form) : 0);
  Options options = setup.plain().check(dice.one_in(2));
  const bool checked = dice.one_in(2);
  if (checked) options.set("checked", std::to_string(on_card() ? 1 : seed));
  draw_tuning(dice, n, options, story);
  if (seed % 3 == 0 || setting("EIGMG_TEST_ITERATE", 0) != 0) {
    options.reduction(Reduction::two_stage).set("eigenvectors", "inverse-iteration");
    if (const std::string band = options.get("bandwidth"); !band.empty() && std::stoi(band) > 32)
      options.set("bandwidth", "32");
    story << " iterated";
  }
  if (seed % 2 == 1 && setting("EIGMG_TEST_SPLIT", 1) != 0) options.set("split-single", "on");
  const auto [first, last] = draw_selection(dice, rounded(a, call.precision), generalized, options);
  INFO(story.str());

  if (!on_card()) pool.clear();
  Solver& solver = pool.try_emplace({setup.ranks, checked}, options).first->second;
  Index device = 0, host = 0;
  const auto draw_budget = [&](const Options& starved) {
    return least_bytes(solver, starved, a, call) + (dice.one_in(2) ? 0 : dice.between(0, 8 * n * n));
  };
  if (n > 0 && dice.one_in(2)) {
    options.device_memory(device = draw_budget(Options(options).device_memory(1)));
    if (dice.one_in(2)) options.host_memory(host = draw_budget(Options(options).host_memory(1)));
  }
  CAPTURE(device, host);
  solver.configure(options);
  const auto outcome = outcome_of(solver, a, call);
  if (const Solution* solution = std::get_if<Solution>(&outcome)) {
    verify(*solution, first, last);
    if (device > 0) CHECK(solution->result.peak_device_bytes() <= device);
    if (host > 0) CHECK(solution->result.peak_host_bytes() <= host);
  } else {
    FAIL_CHECK(std::get<Error>(outcome).what());
  }
}

}  // namespace

TEST_CASE("random problems under random options agree with LAPACK", "[property]") {
  const Index first = setting("EIGMG_TEST_SEED", 1),
              count = setting("EIGMG_TEST_CASES", on_card() ? 30 : 400);
  SolverPool pool;
  for (Index seed = first; seed < first + count; ++seed) try_seed(seed, pool);
  std::cout << "Property cases: " << count << '\n';
}

TEST_CASE("a matrix of subnormal numbers has the eigenvectors of its multiples", "[hard]") {
  Solver solver(Setup{Reduction::two_stage, 1}.tuned().check(true));
  for (const Precision precision : kPrecisions) {
    const int exponent = is_single(precision) ? -149 : -1074;
    const auto integers = [](double unit) {
      return hermitian(20, [=](Index i, Index j) {
        const Entry x = 100.0 * random_entry(i, j);
        return Entry(std::round(x.real()), std::round(x.imag())) * unit;
      });
    };
    const Solution plain = solve(solver, integers(1), {precision});
    const Solution tiny = solve(solver, integers(std::ldexp(1.0, exponent)), {precision});
    std::vector<double> expected = plain.result.values();
    for (double& value : expected) value = std::ldexp(std::nearbyint(value), exponent);
    CHECK(tiny.result.values() == expected);
    CHECK((tiny.u.entries == plain.u.entries));
  }
}

// Rounding errors in sums of equal terms do not cancel, so only a long column shows whether the checks cry
// wolf.
TEST_CASE("the hard matrices at a larger order pass the library's own checks", "[hard][.large]") {
  const auto matrices = hard_matrices(on_card() ? 2100 : 1000);
  for (const Setup& setup : setups({1})) {
    Solver solver(setup.plain().check(true));
    for (const auto& named : matrices) {
      for (const Precision precision : {Precision::s, Precision::z}) {
        CAPTURE(setup, named.first, precision);
        const auto outcome = outcome_of(solver, with_phases(named.second, precision), {precision});
        if (const Error* error = std::get_if<Error>(&outcome)) FAIL_CHECK(error->what());
      }
    }
  }
}

TEST_CASE("the hard cases with the least memory", "[hard]") {
  // A GPU's kernels see the same blocks in core, where test_solve tries every case.
  const std::vector<Setup> all = on_card() ? setups({1}) : setups({1, 3});
  const Setup setup = GENERATE_COPY(from_range(all));
  CAPTURE(setup);
  const Index n = 38;
  const Index width = on_card() ? 4 : 2;
  const Options options = setup.tuned({.block_width = width, .bandwidth = width, .slab_width = 19});
  Solver solver(options);
  const auto solve_on_disk = [&](const Options& chosen, const Dense& a, Precision precision) {
    solver.configure(squeezed(solver, chosen, a, {precision}));
    Solution solution = solve(solver, a, {precision});
    if (setup.reduction == Reduction::two_stage && a.rows >= n) CHECK(solution.result.disk_bytes() > 0);
    return solution;
  };

  Index turn = 0;
  const auto next_precision = [&] { return kPrecisions[turn++ % 4]; };
  for (const auto& named : hard_matrices(n)) {
    INFO(named.first);
    for (int k = 0; k < (on_card() ? 1 : 4); ++k) {
      const Precision precision = next_precision();
      verify(solve_on_disk(options, with_phases(named.second, precision), precision));
    }
  }
  for (const double size : {1e-8, 1e-16, 1e-150, 1e150})
    verify(solve_on_disk(options, resized(random_hermitian(n), size, Precision::d), Precision::d));
  Dense extreme = random_hermitian(n);
  extreme(17, 2) = extreme(2, 17) = 3e38;
  verify(solve_on_disk(options, extreme, Precision::s));

  std::vector<double> clusters;
  for (Index i = 0; i < n; ++i) clusters.push_back(static_cast<double>(i % 3));
  verify(solve_on_disk(Options(options).select_indices(7, 33), with_spectrum(clusters), Precision::d), 7, 33);
  verify(solve_on_disk(Options(options).select_indices(n - 1, n), random_hermitian(n), Precision::c), n - 1,
         n);
  for (const Index order : {1, 2, 3, 4, 5, 23, 24, 25})
    verify(solve_on_disk(options, random_hermitian(order), next_precision()));

  Dense bad = random_hermitian(n);
  solver.configure(squeezed(solver, options, bad, {}));
  bad(30, 21) = NAN;
  CHECK_THAT(failure_of(solver, bad, {.sink = Place::in_place}).what(), contains("row 30, column 21"));
}

}  // namespace eig::solve_test
