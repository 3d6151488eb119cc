// How long a plan should take. This ranks the plans that fit, and weighs the stages for progress.
#pragma once

#include "core/stage.hpp"
#include "plan/plan.hpp"

namespace eig::impl {

// By stage, without the full check.
StageTimes forecast(const Plan& plan, const Machine& machine);

// As Result::communicated_bytes counts them.
Index forecast_communicated_bytes(const Plan& plan);

double forecast_check(const Problem& problem, const Machine& machine);

}  // namespace eig::impl
