// Random matrices with several scales. Their small eigenvalues must be as accurate as LAPACK's.
#include <iostream>

#include "solve/relative.hpp"
#include "trust/trials.hpp"

namespace eig::solve_test {

namespace {

// Positive definite, with a unit diagonal, `width` diagonals on each side, and uncoupled blocks of `block`
// rows.
Dense draw_correlation(Dice& dice, Index n, Index width, Index block) {
  const std::uint64_t seed = dice.bits();
  const Dense dense = correlation(n, seed);
  return hermitian(n, [&](Index i, Index j) -> Entry {
    if (i - j > width || i / block != j / block) return 0;
    return i == j || width == n ? dense(i, j)
                                : random_entry(i, j, seed).real() * 0.45 / static_cast<double>(width);
  });
}

enum Family { kFalling, kRising, kValley, kScrambled, kBlockScaled, kOnePenalty, kHeldEnds, kLooseRows };

Dense draw_scaled(Dice& dice, Index n, Precision precision, std::ostream& story) {
  const double span = std::pow(10, (is_single(precision) ? 11 : dice.among({12, 12, 40})) * dice.fraction());
  const std::uint64_t seed = dice.bits();
  const Index family = dice.between(kFalling, kLooseRows),
              row = dice.among({Index{0}, n - 1, dice.between(0, n - 1)});
  const Index block = family == kBlockScaled || dice.one_in(3) ? dice.between(1, n) : n;
  // No order of the rows suits a band whose scales go up and down, so there LAPACK and we are both at the
  // mercy of luck.
  const bool is_any_band = family != kValley && family != kScrambled;
  const Index width = is_any_band ? dice.among<Index>({1, 2, 5, n, n}) : dice.among<Index>({1, n});
  story << " family=" << family << " span=" << span << " width=" << width << " block=" << block;

  const auto along = [n](Index i) { return static_cast<double>(i) / static_cast<double>(n - 1); };
  const auto noise = [seed](Index i) { return std::abs(random_entry(i, 0, seed).real()); };
  Dense a = draw_correlation(dice, n, width, block);
  if (family <= kBlockScaled) {
    return in_units(a, [&](Index i) {
      const double powers[] = {1 - along(i), along(i), std::abs(2 * along(i) - 1), noise(i),
                               noise(i / block)};
      return std::pow(span, powers[family] - 0.5);
    });
  }
  for (Index i = 0; i < n; ++i) {
    if (family == kOnePenalty ? i != row : family == kHeldEnds ? i != 0 && i != n - 1 : noise(i) < 0.8)
      continue;
    for (Index j = 0; family == kLooseRows && j < n; ++j) a(i, j) = a(j, i) = 0;
    a(i, i) = span * span;
  }
  return in_units(a, [&](Index i) { return 1 + noise(i) / 8; });  // Round numbers can survive any rounding.
}

}  // namespace

TEST_CASE("graded, block-scaled and penalized matrices are solved as accurately as by LAPACK",
          "[property][scales]") {
  const Index first = setting("EIGMG_TEST_SEED", 1),
              count = setting("EIGMG_TEST_CASES", on_card() ? 30 : 400);
  std::vector<Solver> solvers;
  for (const int ranks : {1, 3}) solvers.emplace_back(Setup{Reduction::automatic, ranks}.plain());
  Index far_better = 0, far_worse = 0;
  for (Index seed = first; seed < first + count; ++seed) {
    Dice dice(seed);
    const Index n = dice.between(2, dice.among<Index>({8, 40, 100, 200}));
    const Setup setup{dice.among({Reduction::one_stage, Reduction::two_stage, Reduction::automatic}),
                      dice.among({1, 1, 3})};
    const Call call{.precision = kPrecisions[dice.between(0, 3)],
                    .triangle = dice.among({Triangle::lower, Triangle::upper}),
                    .sink = dice.among({Place::nowhere, Place::nowhere, Place::host})};
    std::ostringstream story;
    story << "seed=" << seed << " n=" << n << ' ' << call.precision << ' ' << setup;
    const Dense real = rounded(draw_scaled(dice, n, call.precision, story), call.precision);
    const Dense a = rounded(with_phases(real, call.precision), call.precision);
    INFO(story.str());

    Solver& solver = solvers[setup.ranks == 1 ? 0 : 1];
    solver.configure(
        setup.plain().set("leaf-size", std::to_string(dice.among({1, 5, 32}))).set("hand-off", "always"));
    const Solution solution = solve(solver, a, call);
    verify(solution);
    const std::vector<double> exact = definite_values(real);
    const double ours = relative_error(solution.result.values(), exact);
    const double theirs = relative_error(lapack_values(a, call.precision, call.triangle), exact);
    // The error of a sound reduction has a long tail, so a rare case may be far worse by chance.
    const double bearable = theirs < 0.01 ? std::max(30 * theirs, 1000 * epsilon(call.precision)) : HUGE_VAL;
    CHECK(ours <= 300 * bearable);
    far_worse += ours > bearable ? 1 : 0;
    far_better += 1000 * ours < theirs ? 1 : 0;
  }
  CHECK(far_worse <= 1 + count / 200);
  std::cout << "Scaled cases: " << count << "; with a thousandth of LAPACK's error: " << far_better
            << "; with 30 times it: " << far_worse << '\n';
}

}  // namespace eig::solve_test
