// B = L L^H over the ranks' block columns (LAPACK's potrf).
#pragma once

#include "storage/shared_panel.hpp"

namespace eig::impl {

template <class T>
class Cholesky {
 public:
  Cholesky(Arena& arena, const Distribution& dist)
      : panel_(arena, dist, true), minor_(arena.vector<int>(1)) {}

  // Replaces b with L, which is zero above its diagonal. If B has no factor, all throw not_positive_definite.
  void factor(Rank& rank, const LowerTriangle<T>& b) const;
  // Does the same, but returns the order of the first leading minor that is not positive, or else 0.
  [[nodiscard]] int try_to_factor(Rank& rank, const LowerTriangle<T>& b) const;

 private:
  SharedPanel<T> panel_;
  Vector<int> minor_;  // The order of the first leading minor that is not positive, or 0.
};

}  // namespace eig::impl
