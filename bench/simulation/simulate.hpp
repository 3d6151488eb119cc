// Times one rank's share of a solve on several, at its real shapes. docs/scaling.md describes the method.
#pragma once

#include "eig/eig.hpp"
#include "io/precision.hpp"

namespace eig::bench {

// Returns the times and the memory of all stages between loading and delivery. There are no eigenpairs.
Estimate simulate(const Options& options, io::Precision precision, Index n, bool vectors, int ranks);

}  // namespace eig::bench
