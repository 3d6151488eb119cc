// Householder QR of a tall panel (LAPACK's geqrt). A panel may be rank-deficient, zero or wider than tall.
#pragma once

#include "device/arena.hpp"
#include "tridiag/gram_qr.hpp"

namespace eig::impl {

constexpr int kLeafBlocks = 256;  // The most thread blocks that share a FactorLeaf.

// Factors a leaf a column at a time, unless `verdict` has an entry that says it is done.
template <class T>
struct FactorLeaf : Leaf<T> {
  using Leaf<T>::a, Leaf<T>::v, Leaf<T>::t, Leaf<T>::taus;
  Matrix<T> exchange;  // Thread blocks exchange their sums here.
  Vector<GramVerdict> verdict;

  [[nodiscard]] EIG_HD bool is_done() const { return verdict.size > 0 && verdict[0] == GramVerdict::done; }
  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

template <class T>
class PanelQr {
 public:
  PanelQr(Arena& arena, Index width);

  // Only the steps by columns are known to keep the digits of a graded matrix's small rows.
  void go_by_columns() { by_columns_ = true; }

  // Does to a panel of any width what is done to a Leaf.
  void factor(Queue& queue, Matrix<T> a, Matrix<T> v, Matrix<T> t, Vector<T> taus) const;

 private:
  void factor_leaf(Queue& queue, const Leaf<T>& leaf) const;

  Matrix<T> exchange_, first_product_, second_product_;
  Vector<T> triangles_;
  Vector<GramVerdict> verdicts_;
  bool by_columns_ = false;
};

}  // namespace eig::impl
