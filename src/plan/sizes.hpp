// The sizes of a plan, apart from where its triangles lie.
#pragma once

#include "plan/plan.hpp"

namespace eig::impl {

// How often each size is halved from the preferred one. A negative number widens the band.
struct Halvings {
  int band = 0, block = 0, deferred = 0, tile = 0;
};

Reduction faster_reduction(const Problem& problem, const Machine& machine);

// The slab is the widest that is worth having. Without `tight`, memory is no concern.
Plan choose_sizes(const Problem& problem, const GivenSizes& given, const Machine& machine,
                  Reduction reduction, std::optional<Halvings> tight);

}  // namespace eig::impl
