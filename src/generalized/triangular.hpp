// Triangular matrices on one device.
#pragma once

#include "backend/blas.hpp"

namespace eig::impl {

// b = l^-1 b or b l^-1, for a lower triangular l or its adjoint. The other triangle is not read. As in
// gemm(), the work is cut until no operand spans more than `largest` elements.
template <class T>
void divide_left(Queue& queue, std::type_identity_t<Operand<T>> l, Matrix<T> b,
                 Index largest = kLargestOperand);
template <class T>
void divide_right(Queue& queue, Matrix<T> b, std::type_identity_t<Operand<T>> l,
                  Index largest = kLargestOperand);

// Replaces the square a, whose lower triangle is read, with l, where a = l l^H and l is zero above its
// diagonal. If the pivot of column j is the first that is not positive, and minor[0] is 0, that becomes first
// + j + 1.
template <class T>
void factor_square(Queue& queue, Matrix<T> a, Index first, Vector<int> minor);

// factor_square() for at most kOrder columns.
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
