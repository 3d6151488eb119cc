// The plan of a solve that goes on from a checkpoint, perhaps with other ranks or less memory.
#pragma once

#include "plan/plan.hpp"

namespace eig::impl {

struct SavedMethod {
  // The saved reflectors fix the bandwidth.
  Reduction reduction;
  Index bandwidth;

  // Saved eigenvectors are of use only on the same route.
  struct Route {
    bool iterates;
    Index leaf_size;
  };
  std::optional<Route> route = std::nullopt;
};

// Returns the usual plan if that fits the saved state, so that the same machine gives the same bits.
Plan make_resumed_plan(const Problem& problem, const Settings& settings, const Machine& machine,
                       MemoryCounter count, const SavedMethod& saved);

}  // namespace eig::impl
