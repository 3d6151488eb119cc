// The directions that a metric threshold has dropped, in a checkpoint. Another plan would find them with
// other rounding errors, which the saved reduction does not fit.
#pragma once

#include "checkpoint/column_file.hpp"

namespace eig::impl {

// All processes call these together, before the solve. The first puts the file on the disk for the next save.
void save_directions(CheckpointFolder& folder, HostGroup& group, const DependentDirections& directions);
DependentDirections restore_directions(const CheckpointFolder& folder, HostGroup& group,
                                       const ColumnLayout& layout);

}  // namespace eig::impl
