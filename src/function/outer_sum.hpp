// U diag(weights) U^H as a sum over slabs, in block columns of its lower triangle.
#pragma once

#include "access/matrix_access.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// All ranks make all calls.
template <class T>
class OuterSum {
 public:
  OuterSum(Arena& arena, const Distribution& dist, Index slab_width);

  // Adds x diag(weights) x^H, for every rank's own x, in one pass over `sum`.
  void add(Rank& rank, Matrix<T> x, Vector<double> weights, const LowerTriangle<T>& sum) const;

  // Writes both triangles of `sum` to the caller's matrix.
  void write(Rank& rank, const LowerTriangle<T>& sum, MatrixAccess& to) const;

 private:
  Matrix<T> weighed_;  // A block row of the slab, times the weights.
  Vector<T> panel_;    // This rank's part of a block column, or a block column's adjoint.
};

}  // namespace eig::impl
