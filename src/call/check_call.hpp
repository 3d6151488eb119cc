// The full check on the ranks, whether it follows a solve or is a call of its own.
#pragma once

#include "call/call.hpp"
#include "checkpoint/saved_vectors.hpp"
#include "runtime/memory_budget.hpp"
#include "verify/full_check.hpp"

namespace eig::impl {

struct CheckPlan {
  CheckShape shape;
  Index device_bytes;
};

// Returns the fastest check of m pairs within `budget`, or else the smallest, if the machine has room for
// that.
CheckPlan plan_check(const Call& call, Index m, const Machine& machine, Index budget);

// Returns the seconds that the check of a solve should take.
double estimate_check(const Plan& plan, const Machine& machine, const Settings& settings);

// All ranks call this together. It reads the `a`, `b` and `u` of `operands`. `norm` is the largest
// |eigenvalue| of the whole spectrum, if that is known. A solve with a checkpoint gives its `saved` vectors.
Accuracy run_check(const Call& call, Rank& rank, DeviceMemory& memory, const CheckPlan& plan,
                   const Operands& operands, std::span<const double> values, std::optional<double> norm,
                   SavedVectors* saved = nullptr);

}  // namespace eig::impl
