// How much of a triangle lies on the device.
#pragma once

#include <limits>

#include "core/scalar.hpp"

namespace eig::impl {

// These are bytes for each rank. They go to its right-most block columns, which a reduction uses longest.
struct Residence {
  static constexpr Index kAll = std::numeric_limits<Index>::max();

  Index kept = kAll;      // So much is resident throughout.
  Index at_first = kept;  // So much is resident until BlockTable::evict().
};

}  // namespace eig::impl
