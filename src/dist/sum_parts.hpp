// The arithmetic of the in-process all-reduce.
#pragma once

#include "device/queue.hpp"

namespace eig::impl {

// own = the sum of all ranks' parts, in rank order. The columns of `others` are the other ranks' parts.
template <class R>
struct SumParts {
  Matrix<R> others;
  Vector<R> own;
  int rank;

  [[nodiscard]] Extent extent() const { return {own.size, 1}; }
  EIG_HD void operator()(Index i, Index /*j*/) const {
    R total = rank == 0 ? own[i] : others(i, 0);
    for (int r = 1; r <= others.columns; ++r) total += r == rank ? own[i] : others(i, r < rank ? r : r - 1);
    own[i] = total;
  }
};

}  // namespace eig::impl
