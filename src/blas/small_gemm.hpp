// Products so small that the vendor's BLAS takes longer to choose a kernel than to run it. The checks do not
// use them.
#pragma once

#include "blas/gemm.hpp"

namespace eig::impl {

// Work that is needed only if the device finds `value` in `flag`. With an empty flag, it always is.
struct Condition {
  Vector<int> flag;
  int value = 0;
  int owner = flag.owner;

  [[nodiscard]] EIG_HD bool holds() const { return flag.size == 0 || flag[0] == value; }
};

// Computes what gemm() does, by a kernel of our own where that pays. If the condition fails, c may or may not
// change.
template <class T>
void small_gemm(Queue& queue, double alpha, std::type_identity_t<Operand<T>> a,
                std::type_identity_t<Operand<T>> b, double beta, Matrix<T> c, Condition condition = {});

// No dimension is 0. The order of its sums depends only on the shape.
template <class T>
struct SmallGemm {
  static constexpr int kTile = 32;

  Gemm<T> product;
  Condition condition;

  void cpu() const {
    if (condition.holds()) product.cpu();
  }
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
