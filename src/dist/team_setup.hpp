// Teams that TeamSpec alone does not describe.
#pragma once

#include <chrono>

#include "dist/team.hpp"
#include "dist/venue.hpp"

namespace eig::impl {

struct TeamSetup {
  // In checked mode a wait fails once this long has passed since the rank began its latest collective.
  std::chrono::milliseconds time_limit = std::chrono::minutes(5);
  // If set, the ranks are processes that meet here and talk through NCCL. This one is rank `process_rank`,
  // and the spec names its one GPU. All processes make their teams together, and run them together.
  std::shared_ptr<Venue> processes = nullptr;
  int process_rank = 0;
};

std::unique_ptr<Team> make_team(const TeamSpec& spec, const TeamSetup& setup);

}  // namespace eig::impl
