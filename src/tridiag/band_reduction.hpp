// Dense to band, a panel at a time (LAPACK's sy2sb and he2hb).
#pragma once

#include "symv_kernels/hemm.hpp"
#include "tridiag/panel_qr.hpp"
#include "tridiag/pending_update.hpp"
#include "tridiag/reduction_points.hpp"

namespace eig::impl {

template <class T>
struct StoreUpdate {
  Matrix<T> v, w;
  UpdateSlot<T> slot;

  [[nodiscard]] Extent extent() const { return {v.rows, v.columns}; }
  EIG_HD void operator()(Index i, Index j) const { slot.set(i, j, v(i, j), w(i, j)); }
};

template <class T>
class BandReduction {
 public:
  // The block width and `deferred_columns` are multiples of the bandwidth. The ranks sum A U in chunks of at
  // least `chunk_rows` rows.
  BandReduction(Arena& arena, const Distribution& dist, Index bandwidth, Index deferred_columns,
                HemmKernel kernel = HemmKernel::gemm, SplitShape split = {}, Index chunk_rows = 1);

  // Rules out the methods whose errors may be relative to the largest entries, which a graded matrix cannot
  // afford.
  void keep_small_entries() {
    pending_.stop_splitting();
    qr_.go_by_columns();
  }

  // Leaves the band in `a` and the reflectors' tails under it. Each rank sets the taus of its own columns.
  void reduce(Rank& rank, const LowerTriangle<T>& a, Vector<T> taus, const ReductionPoints<T>& points = {});

 private:
  void add_update(Rank& rank, const LowerTriangle<T>& a, Index first, Matrix<T> v, Matrix<T> t);
  void multiply_and_sum(Rank& rank, const LowerTriangle<T>& a, Index first, Matrix<T> u, Matrix<T> w);

  Index bandwidth_, chunk_rows_;
  PendingUpdate<T> pending_;
  Hemm<T> product_;
  PanelQr<T> qr_;
  Vector<T> message_, u_, w_, chunks_;
  Matrix<T> inner_;
};

}  // namespace eig::impl
