#include "plan/resumed.hpp"

namespace eig::impl {

Plan make_resumed_plan(const Problem& problem, const Settings& settings, const Machine& machine,
                       MemoryCounter count, const SavedMethod& saved) {
  // A refusal comes from the last try alone, so that the memory which it names does suffice.
  const auto if_it_fits = [&](const Settings& tried) -> std::optional<Plan> {
    try {
      return make_plan(problem, tried, machine, count);
    } catch (const Error& error) {
      if (error.bytes_needed() == 0) throw;
      return std::nullopt;
    }
  };
  if (const std::optional<Plan> usual = if_it_fits(settings)) {
    const bool has_route = !saved.route || (usual->iterates == saved.route->iterates &&
                                            usual->leaf_size == saved.route->leaf_size);
    if (usual->reduction == saved.reduction && usual->bandwidth == saved.bandwidth && has_route)
      return *usual;
  }

  Settings same_band = settings;
  same_band.reduction = saved.reduction;
  same_band.sizes.bandwidth = saved.bandwidth;
  std::vector<Settings> preferred;
  if (saved.route) {
    Settings& same_route = preferred.emplace_back(same_band);
    same_route.route = saved.route->iterates ? VectorRoute::inverse_iteration : VectorRoute::reflectors;
    same_route.sizes.leaf_size = saved.route->leaf_size;
  }
  if (saved.reduction == Reduction::one_stage) preferred.push_back(same_band);
  for (const Settings& tried : preferred) {
    if (std::optional<Plan> plan = if_it_fits(tried)) {
      plan->route_is_forced = settings.route == VectorRoute::inverse_iteration;
      return *plan;
    }
  }
  // One stage needs the triangle on the devices. Two, with a band of width 1, make the same reflectors
  // without.
  same_band.reduction = Reduction::two_stage;
  return make_plan(problem, same_band, machine, count);
}

}  // namespace eig::impl
