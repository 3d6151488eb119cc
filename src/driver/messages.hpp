// The large collectives of a plan, by stage.
#pragma once

#include "driver/plan.hpp"

namespace eig::impl {

// What each rank takes part in.
struct Messages {
  const char* stage;
  double broadcast_bytes, summed_bytes, count;
  bool overlap = false;  // Whether they travel while the stage computes.
};

// None for one rank.
std::vector<Messages> messages_of(const Plan& plan);

}  // namespace eig::impl
