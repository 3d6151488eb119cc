// The sizes of a plan, apart from where its triangles lie.
#pragma once

#include "plan/plan.hpp"

namespace eig::impl {

// How often each size is halved from the preferred one. A negative number widens the band.
struct Halvings {
  int band = 0, block = 0, deferred = 0, tile = 0;
};

// One of the three ways to solve: in one stage, or in two with either route to the eigenvectors.
struct Method {
  Reduction reduction;
  bool iterates = false;
};

Reduction faster_reduction(const Problem& problem, const Machine& machine);

// The slab is the widest that is worth having. Without `tight`, memory is no concern.
Plan choose_sizes(const Problem& problem, const Settings& settings, const Machine& machine, Method method,
                  std::optional<Halvings> tight);

// Returns the segments worth trying for a vector's factor, from the whole of it to the one that takes least
// memory.
std::vector<Index> segment_choices(Index n);

}  // namespace eig::impl
