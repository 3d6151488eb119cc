// The thresholds of the inverse iteration, for a band whose norm is `norm`. docs/dev/inverse-iteration.md
// gives the reasons.
#pragma once

#include "core/scalar.hpp"

namespace eig::impl {

struct IterationLimits {
  // A cluster with more eigenvalues is crowded.
  static constexpr Index kLargestCluster = 32;
  // A vector that is poor after so many passes comes from the tree.
  static constexpr int kPasses = 3;

  double residual;  // A vector with a larger residual is poor.
  double value;     // So is one whose Rayleigh quotient is further from its eigenvalue.
  double noise;     // Rounding cannot tell apart eigenvalues that are closer, so they share a shift.
  double overlap;   // Vectors whose overlap could be larger are projected against each other.
  double proof;     // A solve fails unless every overlap is shown to be within this.
  double cluster;   // Eigenvalues that are closer form a cluster, since one projection would not part their
                    // vectors.

  // The check's limit on an overlap is 30 sqrt(n) epsilon. In single precision the iteration, which is in
  // double, can afford to stay within a few roundings.
  IterationLimits(Index n, double norm, bool is_single) {
    const double root = std::sqrt(static_cast<double>(n)), unit = kEpsilon<double> * norm;
    residual = (root + 8) * unit;
    value = 4 * residual;
    noise = std::fmax(16, root / 2) * unit;
    overlap = is_single ? kEpsilon<float> : 15 * root * kEpsilon<double>;
    proof = 24 * root * (is_single ? kEpsilon<float> : kEpsilon<double>);
    cluster = 2 * residual / std::sqrt(overlap / 8);
  }
};

}  // namespace eig::impl
