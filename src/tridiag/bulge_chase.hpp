// Band to real tridiagonal (LAPACK's sb2st and hb2st).
//
// Sweep s, for 1 <= s < n, clears column s - 1 with a reflector on rows [s, s + b), and chases the bulge down
// with one on each further b rows. Its reflectors thus tile rows [s, n), and are stored in column s of a
// lower triangle, each with tau in the place of its leading 1. Column 0 holds zeros: the identity.
#pragma once

#include "tridiag/band.hpp"

namespace eig::impl {

constexpr int kWidestBand = 512;

template <class T>
struct ChaseSweeps {
  BandMatrix<T> band;
  Range sweeps;
  Matrix<T> reflectors;  // It starts at (sweeps.begin, sweeps.begin), or is empty if they are not wanted.
  Vector<int> progress;  // A counter for each sweep and one more, all zero.

  // Returns the rows of the reflector that starts at row `top`.
  [[nodiscard]] EIG_HD Range step_rows(Index top) const {
    return {top, lesser(top + band.width(), band.n())};
  }
  // Returns the block whose first column that reflector clears.
  [[nodiscard]] EIG_HD Matrix<T> beside(Index sweep, Index top) const {
    return band.block(step_rows(top), {top == sweep ? top - 1 : top - band.width(), top});
  }
  EIG_HD void keep(Index sweep, Index top, Index i, T tau, T v) const {
    if (!reflectors.empty()) reflectors(top + i - sweeps.begin, sweep - sweeps.begin) = i == 0 ? tau : v;
  }
  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

template <class T>
class BulgeChase {
 public:
  BulgeChase(Arena& arena, const Distribution& dist);

  // Calls run_own(block) for each block column of this rank, which must run that block's sweeps. All ranks
  // end with the same bits. With `in_full` each runs the others' sweeps too, which needs devices that round
  // alike. Otherwise the ranks take turns, and pass the band on.
  void chase(Rank& rank, const BandMatrix<T>& band, bool in_full,
             const std::function<void(Index block)>& run_own) const;

  // Runs the sweeps of one block column. `reflectors` is that block column, filled with zeros, or is empty.
  void run_sweeps(Queue& queue, const BandMatrix<T>& band, Index block, Matrix<T> reflectors) const;

  // Returns the part of the band that a block's sweeps read and change.
  static Vector<T> part_for(const BandMatrix<T>& band, const Distribution& dist, Index block) {
    return band.diagonals.column_range({greater(dist.columns(block).begin - 1, 0), dist.n}).storage();
  }

 private:
  void run_columns(Queue& queue, const BandMatrix<T>& band, Range columns, Matrix<T> reflectors) const;

  Distribution dist_;
  Vector<int> progress_;
};

}  // namespace eig::impl
