// The large collectives of a plan, by stage.
#pragma once

#include "core/stage.hpp"
#include "plan/plan.hpp"

namespace eig::impl {

// The collectives that each rank takes part in during one stage.
struct Traffic {
  Stage stage;
  double broadcast_bytes, summed_bytes, count;
  bool overlap = false;  // Whether they travel while the stage computes.

  // Returns their modelled time on a ring of links.
  [[nodiscard]] double seconds(int ranks, Index link_speed) const;
};

// A plan for one rank has no traffic.
std::vector<Traffic> traffic_of(const Plan& plan);

}  // namespace eig::impl
