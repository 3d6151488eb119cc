// The solve, as every rank runs it.
#pragma once

#include "access/matrix_access.hpp"
#include "solve/stage_runner.hpp"

namespace eig::impl {

// One rank's access to what lies outside the solve. What the call lacks is absent, and while counting all is.
struct OpenOperands {
  std::optional<MatrixAccess> a, b, u, factor;
  std::optional<MatrixAccess> copy_of_u;  // The full check will read this.
  VendorSolver* vendor = nullptr;
};

void solve(StageRunner& runner, OpenOperands& operands);

// Takes every buffer of a solve from `memory` and `store`, and does none of its work.
MemoryUse dry_run(const Plan& plan, int rank, DeviceMemory& memory, BackingStore& store);

// This is the plan's MemoryCounter: a dry run that allocates nothing.
MemoryUse count_memory(const Plan& plan, int rank);

}  // namespace eig::impl
