// How long a plan should take. This ranks the plans that fit, and weighs the stages for progress.
#pragma once

#include "driver/plan.hpp"

namespace eig::impl {

// By stage, without the full check.
std::vector<StageTime> forecast(const Plan& plan, const Machine& machine);

// As Result::communicated_bytes counts them.
Index forecast_communicated_bytes(const Plan& plan);

StageTime forecast_check(const Problem& problem, const Machine& machine);

double total_seconds(const std::vector<StageTime>& stages);

}  // namespace eig::impl
