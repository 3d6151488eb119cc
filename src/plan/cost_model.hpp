// How long a plan should take. This ranks the plans that fit, and weighs the stages for progress.
#pragma once

#include "core/stage.hpp"
#include "plan/plan.hpp"

namespace eig::impl {

// Returns the time of each stage, without the full check.
StageTimes forecast(const Plan& plan, const Machine& machine);

// Estimates the bytes as Result::communicated_bytes counts them.
Index forecast_communicated_bytes(const Plan& plan);

// What the time of a full check depends on; see verify/full_check.hpp.
struct CheckWork {
  Index block_width, rounds;
  bool derives_pairs;
};

double forecast_check(const Problem& problem, const Machine& machine, const CheckWork& work);

}  // namespace eig::impl
