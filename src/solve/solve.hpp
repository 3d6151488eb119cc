// The solve, as every rank runs it.
#pragma once

#include "solve/operands.hpp"
#include "solve/stage_runner.hpp"

namespace eig::impl {

void solve(StageRunner& runner, OpenOperands& operands);

// Takes every buffer of a solve from `memory` and `store`, and does none of its work.
MemoryUse dry_run(const Plan& plan, int rank, DeviceMemory& memory, BackingStore& store);

// This is the plan's MemoryCounter: a dry run that allocates nothing.
MemoryUse count_memory(const Plan& plan, int rank);

}  // namespace eig::impl
