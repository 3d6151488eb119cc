// The dense products that come from a vendor's BLAS.
#pragma once

#include <type_traits>

#include "device/queue.hpp"

namespace eig::impl {

// A matrix, or its conjugate transpose.
template <class T>
struct Operand {
  Matrix<T> matrix;
  bool is_adjoint = false;

  Operand(Matrix<T> stored, bool take_adjoint = false) : matrix(stored), is_adjoint(take_adjoint) {}
  [[nodiscard]] Index rows() const { return is_adjoint ? matrix.columns : matrix.rows; }
  [[nodiscard]] Index columns() const { return is_adjoint ? matrix.rows : matrix.columns; }
  [[nodiscard]] Operand block(Range r, Range c) const {
    return {is_adjoint ? matrix.block(c, r) : matrix.block(r, c), is_adjoint};
  }
};

template <class T>
Operand<T> adjoint(Matrix<T> matrix) {
  return {matrix, true};
}

// Vendor libraries have faulted on operands that span 2^31 elements, even through their 64-bit calls.
constexpr Index kLargestOperand = (Index{1} << 31) - 1;

// A single column cannot be cut further.
template <class T>
bool spans_more_than(Matrix<T> x, Index largest) {
  return x.columns > 1 && x.storage().size > largest;
}

// c = alpha a b + beta c, of any size and any dimension 0. With beta = 0, c is not read. The product is cut
// until no operand spans more than `largest` elements.
template <class T>
void gemm(Queue& queue, double alpha, std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b,
          double beta, Matrix<T> c, Index largest = kLargestOperand);

// This is one vendor call. Other code calls gemm().
template <class T>
struct Gemm {
  T alpha;
  Operand<T> a, b;
  T beta;
  Matrix<T> c;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

// c = a b + beta c, `count` times. Each time a, b and c lie further down by their steps, in rows.
template <class R>
struct BatchedGemm {
  Index count;
  Matrix<R> a;
  bool transpose_a;
  Index a_step;
  Matrix<R> b;
  Index b_step;
  R beta;
  Matrix<R> c;
  Index c_step;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
