// The Cholesky factor of a square on one device.
#pragma once

#include "blas/triangular.hpp"

namespace eig::impl {

// Replaces the square a, whose lower triangle is read, with l, where a = l l^H and l is zero above its
// diagonal. If the pivot of column j is the first that is not positive, and minor[0] is 0, then minor[0]
// becomes first + j + 1.
template <class T>
void factor_square(Queue& queue, Matrix<T> a, Index first, Vector<int> minor);

// Does the work of factor_square() for at most kOrder columns.
template <class T>
struct CholeskyLeaf {
  static constexpr int kOrder = 32;
  Matrix<T> a;
  int first;
  Vector<int> minor;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
