#include "plan/traffic.hpp"

namespace eig::impl {

std::vector<Traffic> traffic_of(const Plan& plan) {
  if (plan.ranks == 1) return {};
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Problem& problem = plan.problem;
  const double n = real(problem.n), entry = real(problem.type.bytes()), b = real(plan.bandwidth);
  const double blocks = n / real(plan.block_width), groups = n / real(plan.group_width);
  const double half = n * n / 2 * entry, triangle = half * (1 + 1 / blocks);
  const double rounds =
      plan.slab_width > 0 ? real(ceil_div(problem.most_vectors, plan.slab_width * plan.ranks)) : 0;

  std::vector<Traffic> all;
  if (plan.two_stage()) {
    const double band = 2 * b * n * entry;
    all = {
        {Stage::band_reduction, half, half + band, 2 * n / b},
        {Stage::bulge_chase, band * (blocks + 1) / 2, 0, blocks},
    };
    if (!plan.iterates)
      all.push_back({Stage::bulge_reflectors, rounds * triangle, 0, rounds * blocks, plan.keeps_sweeps});
  } else {
    all = {{Stage::tridiagonalization, half, half, 2 * n}};
  }
  all.push_back({Stage::panel_reflectors, rounds * half * (1 + 3 / groups), 0, 2 * rounds * groups, true});
  if (!problem.form) return all;

  const bool first_form = problem.form == Form::ax_lambda_bx;
  all.push_back({Stage::cholesky, triangle, 0, blocks});
  all.push_back(
      {Stage::standard_form, 2 * triangle, first_form ? 0 : triangle, (first_form ? 2 : 3) * blocks});
  all.push_back({Stage::metric_vectors, rounds * triangle, 0, rounds * blocks, true});
  return all;
}

}  // namespace eig::impl
