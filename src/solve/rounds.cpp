#include "solve/rounds.hpp"

#include <algorithm>

namespace eig::impl {

namespace {

// Returns the product as the problem's type rounds it, which may be infinite.
double rounded_product(ScalarType type, double value, int exponent) {
  return type.is_single ? std::ldexp(static_cast<float>(value), exponent) : std::ldexp(value, exponent);
}

// A value that is too large for the problem's type is an error only if it is selected. So it stays a finite
// double until the selection is known.
void unscale_and_select(const Problem& problem, std::span<const double> scaled, int exponent,
                        RankResult& result) {
  constexpr double kMost = std::numeric_limits<double>::max();
  result.values.clear();
  for (const double value : scaled) {
    const double rounded = rounded_product(problem.type, value, exponent);
    result.values.push_back(std::isfinite(rounded) ? rounded
                                                   : std::clamp(std::ldexp(value, exponent), -kMost, kMost));
  }
  result.selected = selected_among(problem.selection, result.values);
  for (Index k = result.selected.begin; k < result.selected.end; ++k) {
    const double value = host_view(scaled)[k];
    if (std::isfinite(rounded_product(problem.type, value, exponent))) continue;
    fail(ErrorCode::overflow, "an eigenvalue, ", value, " * 2^", exponent, ", is too large for ",
         problem.type.is_single ? "single" : "double", " precision");
  }
}

}  // namespace

void select_eigenpairs(StageRunner& runner, std::span<const double> scaled_values, int exponent) {
  if (runner.is_counting()) return;
  const Problem& problem = runner.plan.problem;
  unscale_and_select(problem, scaled_values.first(static_cast<std::size_t>(problem.n - problem.dropped)),
                     exponent, runner.result);
  if (problem.vectors) check_room(runner.result.selected, problem.most_vectors);
}

std::vector<Round> deal_rounds(StageRunner& runner, Range built, Index made) {
  const Plan& plan = runner.plan;
  // Every round takes the same memory, so a count needs only one.
  if (runner.is_counting()) return std::vector<Round>(plan.slab_width > 0 ? 1 : 0, {{}, plan.slab_width, 1});

  if (built.empty()) return {};
  const Index count = ceil_div(built.size(), plan.slab_width * plan.ranks);
  const Index width = lesser(even_slab_width(built.size(), count * plan.ranks), plan.slab_width);
  std::vector<Round> rounds;
  const Range rest{built.begin + made, built.end};
  const Index left = ceil_div(rest.size(), width * plan.ranks);
  for (Index k = 0; k < left; ++k) {
    const Range all = rest.piece(k, width * plan.ranks);
    rounds.push_back(
        {all.piece(runner.dist.rank, width), width, share_of(1, left), all.end, all.begin == built.begin});
  }
  return rounds;
}

}  // namespace eig::impl
