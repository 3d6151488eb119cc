// Showing one rank's columns to all.
#pragma once

#include "dist/rank.hpp"
#include "storage/block_columns.hpp"

namespace eig::impl {

template <class T>
class ColumnRelay {
 public:
  ColumnRelay(Arena& arena, const Layout& layout, Index columns)
      : buffer_(arena.vector<T>(layout.ranks > 1 ? padded<T>(layout.n) * columns : 0)) {}

  // a.part(first_row, columns) on every rank. It is valid until the next call, while the block is held.
  Matrix<T> share(Rank& rank, const BlockColumns<T>& a, Index first_row, Range columns) const {
    const Layout& layout = a.layout();
    const Index block = layout.block_of(columns.begin),
                ld = padded<T>(layout.n - layout.columns(block).begin);
    const Matrix<T> part = layout.holds(block) ? a.part(first_row, columns)
                                               : buffer_.as_matrix(layout.n - first_row, columns.size(), ld);
    rank.communicator.broadcast(rank.queue, part.storage(), layout.holder(block));
    return part;
  }

 private:
  Vector<T> buffer_;
};

}  // namespace eig::impl
