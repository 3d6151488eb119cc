// Two steps of inverse iteration for each of many shifts.
//
// With B - shift I = Q R, x becomes R^-1 R^-H x. Householder's method needs no pivoting, and Q is never kept.
// R is kept as D U, with a real diagonal D and a unit upper triangular U that has 64 entries in a row. There
// may be room for only one segment of U's rows. The way down then saves the state of the factorization at the
// start of each segment, and the way up makes each segment again.
#pragma once

#include "iteration/band_rows.hpp"

namespace eig::impl {

// One vector's job.
struct Shifted {
  Index column;  // The vector's place in x.
  Index index;   // The eigenvalue's place in the spectrum.
  double shift;
};

// How the blocks of 32 rows are cut into segments. Only the first segment may be short.
struct Segments {
  // A block of U's rows has this many entries, and so has a saved state.
  static constexpr int kBlockSize = 2 * kIterationBand * kIterationBand;

  Index blocks, length;

  [[nodiscard]] EIG_HD Index count() const { return ceil_div(blocks, length); }
  EIG_HD Range operator[](Index k) const {
    const Index end = blocks - (count() - 1 - k) * length;
    return {greater(end - length, 0), end};
  }
  // Returns the entries of workspace that one vector needs.
  [[nodiscard]] EIG_HD Index work_size() const { return (length + count() - 1) * kBlockSize; }
};

template <class W>
struct ApplyInverse {
  // A pivot of R counts as at least this, relative to the band's norm.
  static constexpr double kLeastPivot = kEpsilon<double> / 16;
  // A multiprocessor has the registers for so many vectors at once.
  static constexpr int kPerMultiprocessor = 8 / kParts<W>;

  BandRows<W> band;
  Segments segments;
  Vector<Shifted> jobs;
  Matrix<W> x;
  Matrix<W> work;  // Each column serves one vector at a time. The result does not depend on their number.

  void cpu() const;
  void gpu(const Gpu& gpu) const;

  // Does one job. A Solver has restart(), save(), restore(), factor() and substitute_back().
  template <class Solver>
  EIG_HD void visit_segments(Solver& solver, W* own_work) const {
    const Index count = segments.count();
    W* const saved = own_work + segments.length * Segments::kBlockSize;
    solver.restart();
    for (Index visit = 0; visit < 2 * count - 1; ++visit) {
      const bool is_down = visit < count, keeps = visit >= count - 1;
      const Index k = is_down ? visit : 2 * count - 2 - visit;
      if (!keeps) solver.save(saved + k * Segments::kBlockSize);
      if (!is_down) solver.restore(saved + k * Segments::kBlockSize);
      solver.factor(segments[k], is_down, keeps ? own_work : nullptr);
      if (keeps) solver.substitute_back(segments[k], own_work);
    }
  }
};

}  // namespace eig::impl
