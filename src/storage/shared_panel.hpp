// Every rank's own copy of one block column. It stays on the device while the others stream past it.
#pragma once

#include <array>

#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

template <class T>
class SharedPanel {
 public:
  // With `looks_ahead` and several ranks, block column k + 1 has a buffer beside that of k.
  SharedPanel(Arena& arena, const Distribution& dist, bool looks_ahead = false) : dist_(dist) {
    buffers_[0] = arena.vector<T>(padded<T>(dist.n) * dist.columns(0).size());
    buffers_[1] = looks_ahead && dist.ranks > 1 ? arena.vector<T>(buffers_[0].size) : buffers_[0];
  }

  // Returns the buffer, in the shape of block column k.
  [[nodiscard]] Matrix<T> buffer_for(Index k) const {
    const Index rows = dist_.n - dist_.columns(k).begin;
    return buffers_[static_cast<std::size_t>(k % 2)].as_matrix(rows, dist_.columns(k).size(),
                                                               padded<T>(rows));
  }

  // Gives all ranks what the holder of block column k has put in the buffer.
  Matrix<T> broadcast(Communicator& communicator, Queue& queue, Index k) const {
    const Matrix<T> panel = buffer_for(k);
    const Matrix<T> padding = panel.row_range({panel.rows, panel.ld});  // The padding is broadcast too.
    if (dist_.ranks > 1 && dist_.holds(k)) fill(queue, padding, T{});
    communicator.broadcast(queue, panel.storage(), dist_.holder(k));
    return panel;
  }
  Matrix<T> broadcast(Rank& rank, Index k) const { return broadcast(rank.communicator, rank.queue, k); }

  // Copies block column k of a to the buffer, if this rank holds it.
  void fetch(Queue& queue, const LowerTriangle<T>& a, Index k) const {
    a.for_each({k, k + 1}, Order::any, Access::read,
               [&](Range, Matrix<T> block) { copy(queue, block, buffer_for(k)); });
  }

  // Gives all ranks block column k of a.
  Matrix<T> share(Rank& rank, const LowerTriangle<T>& a, Index k) const {
    fetch(rank.queue, a, k);
    return broadcast(rank, k);
  }

 private:
  Distribution dist_;
  std::array<Vector<T>, 2> buffers_;
};

// Returns the part of a triangle's work that is done after block column k, if the work grows as the cube of
// the order.
inline double cubic_progress(const Distribution& dist, Index k) {
  return 1 - std::pow(1 - static_cast<double>(dist.columns(k).end) / static_cast<double>(dist.n), 3);
}

}  // namespace eig::impl
