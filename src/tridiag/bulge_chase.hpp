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
  Vector<int> progress;  // It is all zero, and of progress_size().

  // It has a counter for each sweep and one more, or else a counter and the letters of each station.
  static Index progress_size(Index n, Index bandwidth, Index most_sweeps) {
    return greater(most_sweeps + 1, ceil_div(n, bandwidth) * (letters(bandwidth) * kBytes<T> / 2 + 1));
  }
  // A station sends a reflector, and has two places for a row and a corner.
  static constexpr EIG_HD Index letters(Index bandwidth) { return 3 * bandwidth + 2; }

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

// The widest band whose blocks a multiprocessor can hold, if it has the shared memory of an A100.
constexpr Index widest_at_stations(Index entry_bytes) { return entry_bytes > 8 ? 64 : 128; }

// Enqueues the sweeps if the card can hold their blocks, and returns whether it can.
template <class T>
bool chase_at_stations(const Gpu& gpu, const ChaseSweeps<T>& op);

template <class T>
class BulgeChase {
 public:
  BulgeChase(Arena& arena, const Distribution& dist, Index bandwidth);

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
