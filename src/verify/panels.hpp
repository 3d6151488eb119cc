// How the full check deals out columns, brings blocks of A and U to the device, and judges what it finds.
#pragma once

#include <algorithm>
#include <vector>

#include "device/entrywise.hpp"
#include "verify/column_norms.hpp"
#include "verify/full_check.hpp"

namespace eig::impl::verify {

// Some columns of the whole matrix, and the columns of the panel that hold them.
struct DealtColumns {
  Range columns, place;
};

// Returns how many blocks the busiest rank gets.
inline Index turns(const CheckShape& shape, Index columns) {
  return ceil_div(ceil_div(columns, shape.block_width), shape.ranks);
}

inline Index columns_in_round(const CheckShape& shape) {
  return shape.block_width * shape.panel_blocks * shape.ranks;
}

inline Index rounds(const CheckShape& shape, Index columns) {
  return ceil_div(turns(shape, columns), shape.panel_blocks);
}

// Returns a rank's blocks in one round, ascending. All ranks get equally many, of which the last may be
// empty. They are dealt back and forth, which evens out the work on a triangle.
inline std::vector<DealtColumns> deal(const CheckShape& shape, Index columns, int rank, Index round) {
  const Range own_turns = Range{0, turns(shape, columns)}.piece(round, shape.panel_blocks);
  std::vector<DealtColumns> blocks;
  Index filled = 0;
  for (Index turn = own_turns.begin; turn < own_turns.end; ++turn) {
    const Index place = turn % 2 == 0 ? rank : shape.ranks - 1 - rank;
    const Range own = Range{0, columns}.piece(turn * shape.ranks + place, shape.block_width);
    blocks.push_back({own, {filled, filled + own.size()}});
    filled += own.size();
  }
  return blocks;
}

// Reads blocks of T in the copy-in lane, and widens them to W in the main lane. A read waits only for the
// widening of the block before, and so overlaps the products with that block. All ranks read together, and
// with no collective in the main queue.
template <class T, class W>
class BlockReader {
 public:
  BlockReader(Arena& arena, Index most_entries) : landing_(arena.vector<T>(most_entries)) {}

  // This comes before a run's first read, as earlier work may still use this memory or be a collective.
  void start(Queue& queue) {
    queue.synchronize();
    landing_is_free_ = {};
  }

  // Returns the memory in which blocks land, as columns of so many rows. It is free while the queues are
  // empty.
  [[nodiscard]] Matrix<T> landing(Index rows) const {
    return landing_.as_matrix(rows, landing_.size / rows, rows);
  }

  // to = the stored block that starts at (row, column), or its adjoint.
  void read(Rank& rank, MatrixAccess& source, Index row, Index column, Matrix<W> to,
            bool take_adjoint = false) {
    Rank aside = rank.on(Lane::copy_in);
    if (to.empty()) return source.read(aside, 0, 0, Matrix<T>{});
    const Index rows = take_adjoint ? to.columns : to.rows, columns = take_adjoint ? to.rows : to.columns;
    const Matrix<T> stored = landing_.as_matrix(rows, columns, rows);
    aside.queue.wait(landing_is_free_);
    source.read(aside, row, column, stored);
    rank.queue.wait(aside.queue.record());
    rank.queue.run<Widen<T, W>>(stored, to, take_adjoint);
    landing_is_free_ = rank.queue.record();
  }

  // to = whole columns of A, from its one triangle.
  void read_hermitian(Rank& rank, MatrixAccess& a, Range columns, Matrix<W> to) {
    const auto read_rows = [&](Range rows, bool is_stored) {
      if (is_stored) {
        read(rank, a, rows.begin, columns.begin, to.row_range(rows));
      } else {
        read(rank, a, columns.begin, rows.begin, to.row_range(rows), true);
      }
    };
    read_rows({0, columns.begin}, a.matrix.upper);
    read_rows({columns.begin, a.matrix.rows}, !a.matrix.upper);
    rank.queue.run<Mirror<W>>(to.row_range(columns));
  }

 private:
  Vector<T> landing_;
  Event landing_is_free_;
};

// Throws if `block`, the last rows of some columns of h, holds a NaN or an infinity. `norms` have seen it.
template <class W>
void refuse_not_finite(Queue& queue, MatrixAccess& h, Range columns, Matrix<W> block, const Norms& norms) {
  const auto is_finite = [](W x) { return std::isfinite(real(x)) && std::isfinite(imag(x)); };
  for (Index j = columns.begin; j < columns.end; ++j) {
    if (std::isfinite(norms.largest_here[static_cast<std::size_t>(j)])) continue;
    const std::vector<W> column = queue.download(block.column(j - columns.begin));
    const Index i =
        h.matrix.rows - (column.end() - std::find_if_not(column.begin(), column.end(), is_finite));
    if (i == h.matrix.rows) continue;
    const Index row = h.matrix.upper ? lesser(i, j) : greater(i, j);
    fail_not_finite(h.matrix.name, row, i + j - row);
  }
}

// Returns the figures with their verdict.
template <class T>
Accuracy judged(Accuracy found, Index n, double tolerance) {
  const double limit = tolerance * kEpsilon<T>;
  found.ok = worse(found.residual, found.orthogonality) <= limit &&
             worse(found.worst_pair, found.worst_overlap) <= limit * std::sqrt(static_cast<double>(n));
  return found;
}

}  // namespace eig::impl::verify
