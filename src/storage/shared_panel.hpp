// Every rank's own copy of one block column. It stays on the device while the others stream past it.
#pragma once

#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

template <class T>
class SharedPanel {
 public:
  SharedPanel(Arena& arena, const Distribution& dist)
      : dist_(dist), buffer_(arena.vector<T>(padded<T>(dist.n) * dist.columns(0).size())) {}

  // Returns the buffer, in the shape of block column k.
  [[nodiscard]] Matrix<T> buffer_for(Index k) const {
    const Index rows = dist_.n - dist_.columns(k).begin;
    return buffer_.as_matrix(rows, dist_.columns(k).size(), padded<T>(rows));
  }

  // Gives all ranks what the holder of block column k has put in the buffer.
  Matrix<T> broadcast(Rank& rank, Index k) const {
    const Matrix<T> panel = buffer_for(k);
    const Matrix<T> padding = panel.row_range({panel.rows, panel.ld});  // The padding is broadcast too.
    if (rank.count > 1 && dist_.holds(k)) fill(rank.queue, padding, T{});
    rank.communicator.broadcast(rank.queue, panel.storage(), dist_.holder(k));
    return panel;
  }

  // Gives all ranks block column k of a.
  Matrix<T> share(Rank& rank, const LowerTriangle<T>& a, Index k) const {
    a.for_each({k, k + 1}, Order::any, Access::read,
               [&](Range, Matrix<T> block) { copy(rank.queue, block, buffer_for(k)); });
    return broadcast(rank, k);
  }

 private:
  Distribution dist_;
  Vector<T> buffer_;
};

// Returns the part of a triangle's work that is done after block column k, if the work grows as the cube of
// the order.
inline double cubic_progress(const Distribution& dist, Index k) {
  return 1 - std::pow(1 - static_cast<double>(dist.columns(k).end) / static_cast<double>(dist.n), 3);
}

}  // namespace eig::impl
