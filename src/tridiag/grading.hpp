// Matrices whose rows are of very different sizes.
//
// A Householder reduction keeps the small eigenvalues of such a matrix only if it reaches the large rows
// first. So the rows and columns are permuted into that order, and the eigenvectors' rows are permuted back.
#pragma once

#include "storage/profile.hpp"

namespace eig::impl {

struct Grading {
  // Whether the rows differ so much that errors relative to the largest entry would cost digits.
  bool is_graded = false;
  // Row i of the permuted matrix is row order[i]. It is empty if no row moves.
  std::vector<Index> order;
};

// `profile` was taken without shifts.
Grading find_grading(const Profile& profile);

// Moves entries between a block column and whole columns of the matrix, for some of the `moved` rows and
// columns. A gather fills column c of `whole` from column moved[c] of the matrix. A scatter fills that column
// of the matrix from column origin_slots[c] of `whole`, with row origins[i] in the place of row i.
template <class T>
struct MoveColumns {
  Matrix<T> block, whole;
  Vector<Index> moved;
  Range slots;
  bool mirrored;                        // Whether these columns are stored as rows of the block.
  Vector<Index> origins, origin_slots;  // They are empty in a gather.

  [[nodiscard]] Extent extent() const { return {mirrored ? block.columns : block.rows, slots.size()}; }
  EIG_HD void operator()(Index i, Index k) const {
    const Index top = whole.rows - block.rows, c = slots.begin + k;
    T& stored = mirrored ? block(moved[c] - top, i) : block(i, moved[c] - top);
    if (origins.size == 0) {
      whole(top + i, c) = mirrored ? conj(stored) : stored;
    } else {
      const T entry = whole(origins[top + i], origin_slots[c]);
      stored = mirrored ? conj(entry) : entry;
    }
  }
};

template <class T>
class SymmetricPermutation {
 public:
  // Each pass over the triangle brings `step` rows to their places.
  SymmetricPermutation(Arena& arena, const Distribution& dist, Index step);

  // All ranks call this together.
  void apply(Rank& rank, const LowerTriangle<T>& a, const std::vector<Index>& order) const;

 private:
  void exchange(Rank& rank, const LowerTriangle<T>& a, const std::vector<Index>& origins) const;

  Index step_;
  Vector<T> whole_;
  Vector<Index> moved_, origins_, origin_slots_;
};

// Row order[i] of `to` = row i of `from`.
template <class T>
struct ScatterRows {
  Matrix<T> from, to;
  Vector<Index> order;

  [[nodiscard]] Extent extent() const { return {from.rows, from.columns}; }
  EIG_HD void operator()(Index i, Index j) const { to(order[i], j) = from(i, j); }
};

template <class T>
class RowPermutation {
 public:
  // It moves so many columns at once.
  RowPermutation(Arena& arena, const Distribution& dist, Index columns)
      : order_(arena.vector<Index>(dist.n)), copy_(arena.matrix<T>(dist.n, columns)) {}

  // Turns eigenvectors of the permuted matrix into those of the matrix.
  void undo(Queue& queue, const std::vector<Index>& order, Matrix<T> x) const;

 private:
  Vector<Index> order_;
  Matrix<T> copy_;
};

}  // namespace eig::impl
