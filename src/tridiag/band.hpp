// The band that a reduction leaves, in storage of its own.
#pragma once

#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// The lower half of a Hermitian band matrix, with as much space again for the bulges of a chase.
template <class T>
struct BandMatrix {
  Matrix<T> diagonals;  // Entry (i, j) is diagonals(i - j, j).
  int owner;

  BandMatrix(Arena& arena, Index n, Index width)
      : diagonals(arena.vector<T>(2 * width * n).as_matrix(2 * width, n, 2 * width)),
        owner(diagonals.owner) {}

  [[nodiscard]] EIG_HD Index n() const { return diagonals.columns; }
  [[nodiscard]] EIG_HD Index width() const { return diagonals.rows / 2; }
  // Only the entries that lie in the storage may be touched.
  [[nodiscard]] EIG_HD Matrix<T> block(Range rows, Range columns) const {
    return {diagonals.at(rows.begin - columns.begin, columns.begin), rows.size(), columns.size(),
            diagonals.ld - 1, owner};
  }
};

// Moves the band out of a block column that starts at (top, top). What stays is V in full: zeros, then a 1 on
// the band's edge, then the tail; or all zeros where tau = 0.
template <class T>
struct SplitOffBand {
  Matrix<T> block;
  Index top;
  Vector<T> taus;
  BandMatrix<T> band;

  [[nodiscard]] Extent extent() const {
    return {lesser(block.rows, block.columns + band.width()), block.columns};
  }
  EIG_HD void operator()(Index i, Index j) const {
    if (i - j > band.width()) return;
    if (i >= j) band.diagonals(i - j, top + j) = i == j ? T(real(block(i, j))) : block(i, j);
    block(i, j) = T(i - j == band.width() && !(taus[top + j] == T{}) ? 1 : 0);
  }
};

// Copies the first two diagonals, once they are real, to the two columns of `to`.
template <class T>
struct ReadTridiagonal {
  BandMatrix<T> band;
  Matrix<double> to;

  [[nodiscard]] Extent extent() const { return {band.n(), 2}; }
  EIG_HD void operator()(Index i, Index j) const { to(i, j) = real(band.diagonals(j, i)); }
};

// Gives every rank the whole band, exactly: each entry is summed with zeros only.
template <class T>
void gather_band(Rank& rank, const LowerTriangle<T>& a, Vector<T> taus, const BandMatrix<T>& band) {
  fill(rank.queue, band.diagonals.storage(), T{});
  a.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
    rank.queue.run<SplitOffBand<T>>(block, columns.begin, taus, band);
  });
  rank.communicator.all_reduce(rank.queue, band.diagonals.storage());
}

}  // namespace eig::impl
