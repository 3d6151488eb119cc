// The eigenpairs of the tree's leaves.
#pragma once

#include "device/queue.hpp"
#include "divide/shape.hpp"

namespace eig::impl {

// The items whose number is `index` modulo `count`.
struct RoundRobin {
  int index = 0, count = 1;

  [[nodiscard]] EIG_HD bool takes(Index item) const { return item % count == index; }
};

struct Leaves {
  Level level;
  // n x 2: the diagonal, already torn, and the off-diagonal. No entry is far above 1.
  Matrix<double> tridiagonal;
  // n x 3, by position: the eigenvalue, ascending in each leaf, and its vector's first and last entry.
  Matrix<double> pairs;
  Matrix<double> vectors;  // The leaves' eigenvectors, stacked.
  int owner = kAnyRank;
};

// Writes the pairs and vectors of the leaves that `turn` takes. One that does not converge gets a NaN value.
struct SolveLeaves {
  Leaves leaves;
  RoundRobin turn;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
