// Every rank's own copy of one block column. It stays on the device while the others stream past it.
#pragma once

#include "dist/rank.hpp"
#include "storage/block_columns.hpp"

namespace eig::impl {

template <class T>
class SharedPanel {
 public:
  SharedPanel(Arena& arena, const Layout& layout)
      : layout_(layout), buffer_(arena.vector<T>(padded<T>(layout.n) * layout.columns(0).size())) {}

  // Room in the shape of block column k.
  [[nodiscard]] Matrix<T> room(Index k) const {
    const Index rows = layout_.n - layout_.columns(k).begin;
    return buffer_.as_matrix(rows, layout_.columns(k).size(), padded<T>(rows));
  }

  // What the holder of block column k has put in the room, on all ranks.
  Matrix<T> broadcast(Rank& rank, Index k) const {
    const Matrix<T> panel = room(k);
    const Matrix<T> padding = panel.row_range({panel.rows, panel.ld});  // It travels too.
    if (rank.count > 1 && layout_.holds(k)) fill(rank.queue, padding, T{});
    rank.communicator.broadcast(rank.queue, panel.storage(), layout_.holder(k));
    return panel;
  }

  // Block column k of a, on all ranks.
  Matrix<T> share(Rank& rank, const BlockColumns<T>& a, Index k) const {
    a.for_each({k, k + 1}, Order::any, Access::read,
               [&](Range, Matrix<T> block) { copy(rank.queue, block, room(k)); });
    return broadcast(rank, k);
  }

 private:
  Layout layout_;
  Vector<T> buffer_;
};

// The part of a triangle's work that is done after block column k, if the work grows as the cube of the
// order.
inline double cubic_progress(const Layout& layout, Index k) {
  return 1 - std::pow(1 - static_cast<double>(layout.columns(k).end) / static_cast<double>(layout.n), 3);
}

}  // namespace eig::impl
