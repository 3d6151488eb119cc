// Triangular solves on one device.
#pragma once

#include "blas/gemm.hpp"

namespace eig::impl {

// b = l^-1 b or b l^-1, for a lower triangular l or its adjoint. The other triangle is not read. As in
// gemm(), the work is cut until no operand spans more than `largest` elements.
template <class T>
void solve_left(Queue& queue, std::type_identity_t<Operand<T>> l, Matrix<T> b,
                Index largest = kLargestOperand);
template <class T>
void solve_right(Queue& queue, Matrix<T> b, std::type_identity_t<Operand<T>> l,
                 Index largest = kLargestOperand);

// b = l^-1 b or b l^-1, for a lower triangular l or its adjoint. The other triangle is not read.
template <class T>
struct SolveLower {
  Operand<T> l;
  Matrix<T> b;
  bool from_left;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
