// Dense to tridiagonal, a column at a time (LAPACK's sytrd and hetrd).
#pragma once

#include "symv_kernels/symv.hpp"
#include "tridiag/pending_update.hpp"
#include "tridiag/reduction_points.hpp"

namespace eig::impl {

// message = (v, tau, beta) of the reflector that clears all of x but its head.
template <class T>
struct FormReflector {
  Vector<T> x, message;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

// From the message and y = A v, writes the update with w = tau y - |tau|^2 (v^H y) v / 2. On the rank that
// holds the column, x becomes (beta, tail of v) and tau[0] is set; on the others both are empty.
template <class T>
struct FinishColumn {
  Vector<T> message, y;
  UpdateSlot<T> slot;
  Vector<T> x, tau;

  EIG_HD void finish_row(Index i, Real<T> v_dot_y) const {
    const T t = message[y.size], v = message[i];
    slot.set(i, 0, v, t * y[i] - (abs2(t) * v_dot_y / 2) * v);
    if (x.size == 0) return;
    x[i] = i == 0 ? message[y.size + 1] : v;
    if (i == 0) tau[0] = t;
  }
  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

template <class T>
class OneStageReduction {
 public:
  OneStageReduction(Arena& arena, const Distribution& dist, Index deferred_columns);

  // Leaves T on the two diagonals of `a` and the reflectors' tails under them. Each rank sets the taus of
  // its own columns.
  void reduce(Rank& rank, const LowerTriangle<T>& a, Vector<T> taus, const ReductionPoints<T>& points = {});

 private:
  PendingUpdate<T> pending_;
  VectorProduct<T> product_;
  Vector<T> message_, y_;  // They are indexed by the row of A.
};

}  // namespace eig::impl
