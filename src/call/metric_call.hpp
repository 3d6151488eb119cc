// The calls that need work on B first: a metric threshold, and a factor that is kept.
#pragma once

#include "call/call.hpp"

namespace eig::impl {

// These apply the metric threshold if it concerns the call, and then do as their namesakes in call.hpp.
Result solve_under_threshold(const Call& call);
Estimate estimate_under_threshold(const Call& call);
Accuracy check_under_threshold(const Call& call, std::span<const double> values);

// The call has B in the place of A. The result has what a generalized problem needs of B.
Operands factor_metric(const Call& call);
// The call has B in the place of A, and an array for its factor.
Result write_factor(const Call& call);

}  // namespace eig::impl
