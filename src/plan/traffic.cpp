#include "plan/traffic.hpp"

namespace eig::impl {

// A ring sends a broadcast between each two neighbours once, and a sum nearly twice.
double Traffic::seconds(int ranks, Index link_speed) const {
  // A collective is assumed to take this long for each doubling of the ranks.
  constexpr double kHopSeconds = 10e-6;
  const double bytes = broadcast_bytes + 2 * (1 - 1.0 / ranks) * summed_bytes;
  return bytes / static_cast<double>(link_speed) + count * std::log2(ranks) * kHopSeconds;
}

std::vector<Traffic> traffic_of(const Plan& plan) {
  if (plan.ranks == 1) return {};
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Problem& problem = plan.problem;
  const double n = real(problem.n), entry = real(problem.type.bytes()), b = real(plan.bandwidth);
  const double blocks = n / real(plan.block_width), groups = n / real(plan.group_width);
  const double half = n * n / 2 * entry, triangle = half * (1 + 1 / blocks);
  const double rounds =
      plan.slab_width > 0 ? real(ceil_div(problem.most_vectors, plan.slab_width * plan.ranks)) : 0;

  const Traffic cholesky{Stage::cholesky, triangle, 0, blocks, true};
  if (problem.only_factors()) return {cholesky};

  std::vector<Traffic> all;
  if (plan.two_stage()) {
    const double band = 2 * b * n * entry;
    // Of a sum in chunks, the last and the start of the others show.
    const double hidden = plan.slots == 0 && n >= 4 * real(plan.chunk_rows) ? half / 2 : 0;
    all = {{Stage::band_reduction, half, half - hidden + band, 2 * n / b},
           {Stage::band_reduction, 0, hidden, 0, true}};
    if (!plan.chases_in_full) all.push_back({Stage::bulge_chase, band * (blocks + 1) / 2, 0, blocks});
    if (!plan.iterates)
      all.push_back({Stage::bulge_reflectors, rounds * triangle, 0, rounds * blocks, plan.keeps_sweeps});
  } else {
    all = {{Stage::tridiagonalization, half, half, 2 * n}};
  }
  all.push_back({Stage::panel_reflectors, rounds * half * (1 + 3 / groups), 0, 2 * rounds * groups, true});
  const double sums = problem.functions * rounds;
  if (sums > 0) all.push_back({Stage::function, 0, sums * triangle, sums * blocks});
  if (!problem.form) return all;

  const bool first_form = problem.form == Form::ax_lambda_bx;
  if (!problem.is_factored) all.push_back(cholesky);
  all.push_back({Stage::standard_form, first_form ? 2 * triangle : triangle, first_form ? 0 : triangle,
                 2 * blocks, true});
  all.push_back({Stage::metric_vectors, rounds * triangle, 0, rounds * blocks, true});
  return all;
}

}  // namespace eig::impl
