// How much of a triangle lies on the device.
#pragma once

#include <limits>

#include "core/scalar.hpp"

namespace eig::impl {

// In bytes for each rank. They go to its right-most block columns, which a reduction uses longest.
struct Residence {
  static constexpr Index kAll = std::numeric_limits<Index>::max();

  Index kept = kAll;      // Throughout.
  Index at_first = kept;  // Until the blocks that are only borrowed have been given back.
};

}  // namespace eig::impl
