// Householder QR of a tall panel (LAPACK's geqrt). A panel may be rank-deficient, zero or wider than tall.
#pragma once

#include "device/arena.hpp"

namespace eig::impl {

constexpr int kLeafColumns = 64;  // The most that one FactorLeaf takes.
constexpr int kLeafBlocks = 160;  // The most thread blocks that share it.
constexpr int kLeafTeam = 16;     // So many thread blocks' sums are added at once.
// The thread blocks, the teams and the pivot row each send a number for each column.
constexpr int kLeafSenders = kLeafBlocks + kLeafTeam + 1;

// a becomes R with the reflectors' tails under it, and Q = I - v t v^H, with v and t written out in full.
// Columns past the last row get tau = 0.
template <class T>
struct FactorLeaf {
  Matrix<T> a, v, t;
  Vector<T> taus;
  Vector<T> mail;  // Thread blocks exchange their sums here. It has 4 kLeafSenders entries for each column.

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

template <class T>
class PanelQr {
 public:
  PanelQr(Arena& arena, Index width);

  // Does what FactorLeaf does, for any width.
  void factor(Queue& queue, Matrix<T> a, Matrix<T> v, Matrix<T> t, Vector<T> taus) const;

 private:
  Vector<T> mail_;
  Matrix<T> first_product_, second_product_;
};

}  // namespace eig::impl
