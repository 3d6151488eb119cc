// The large collectives of a plan, by stage.
#pragma once

#include "core/stage.hpp"
#include "plan/plan.hpp"

namespace eig::impl {

// What each rank takes part in.
struct Traffic {
  Stage stage;
  double broadcast_bytes, summed_bytes, count;
  bool overlap = false;  // Whether they travel while the stage computes.
};

// None for one rank.
std::vector<Traffic> traffic_of(const Plan& plan);

}  // namespace eig::impl
