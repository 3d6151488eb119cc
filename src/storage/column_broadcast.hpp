// Broadcasting one rank's columns to all, while they compute.
#pragma once

#include <array>

#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// Each piece is broadcast in the copy-out lane while the main lane works on the one before. The two queues
// wait for each other around that, so a rank never has two collectives in flight.
template <class T>
class ColumnBroadcast {
 public:
  // Some columns of one block column, from `first_row` down.
  struct Piece {
    Index first_row;
    Range columns;
  };

  struct Walk {
    Index count;
    std::function<Piece(Index k)> piece;
    std::function<void(Index k)> before;               // It may communicate.
    std::function<void(Index k, Matrix<T> part)> use;  // It must not communicate.
  };

  ColumnBroadcast(Arena& arena, const Distribution& dist, Index columns) {
    for (Vector<T>& buffer : buffers_)
      buffer = arena.vector<T>(dist.ranks > 1 ? padded<T>(dist.n) * columns : 0);
  }

  // Shows the pieces of `a` to every rank, from the last to the first.
  void show(Rank& rank, const LowerTriangle<T>& a, const Walk& walk) const {
    if (rank.count == 1) return show_in_place(a, walk);
    Matrix<T> next;
    for (Index k = walk.count; k >= 0; --k) {
      const Matrix<T> part = next;
      if (k < walk.count) walk.before(k);
      if (k > 0) next = send(rank, a, walk.piece(k - 1), buffers_[static_cast<std::size_t>(k % 2)]);
      const Event arrived = rank.device.queue(Lane::copy_out).record();
      if (k < walk.count) walk.use(k, part);
      rank.queue.wait(arrived);
    }
  }

  // Shows whole block columns in that order, and calls Rank::progress before each.
  void show_blocks(Rank& rank, const LowerTriangle<T>& a,
                   const std::function<void(Range columns, Matrix<T> block)>& use) const {
    const Distribution& dist = a.distribution();
    show(rank, a,
         {.count = dist.blocks(),
          .piece =
              [&](Index k) {
                return Piece{dist.columns(k).begin, dist.columns(k)};
              },
          .before =
              [&](Index k) { rank.progress(std::pow(share_of(dist.n - dist.columns(k).end, dist.n), 2)); },
          .use = [&](Index k, Matrix<T> block) { use(dist.columns(k), block); }});
  }

 private:
  static void show_in_place(const LowerTriangle<T>& a, const Walk& walk) {
    for (Index k = walk.count - 1; k >= 0; --k) {
      walk.before(k);
      const Piece piece = walk.piece(k);
      const Hold held = hold(a, piece);
      walk.use(k, a.part(piece.first_row, piece.columns));
    }
  }

  static Hold hold(const LowerTriangle<T>& a, const Piece& piece) {
    return a.hold(a.distribution().block_of(piece.columns.begin), Access::read, Order::descending);
  }

  static Matrix<T> send(Rank& rank, const LowerTriangle<T>& a, const Piece& piece, Vector<T> buffer) {
    const Distribution& dist = a.distribution();
    const Index block = dist.block_of(piece.columns.begin),
                ld = padded<T>(dist.n - dist.columns(block).begin);
    const Matrix<T> part = buffer.as_matrix(dist.n - piece.first_row, piece.columns.size(), ld);
    const Hold held = hold(a, piece);
    if (dist.holds(block))
      rank.queue.transfer(a.part(piece.first_row, piece.columns).storage(), part.storage());
    Queue& aside = rank.device.queue(Lane::copy_out);
    aside.wait(rank.queue.record());
    rank.communicator.broadcast(aside, part.storage(), dist.holder(block));
    return part;
  }

  std::array<Vector<T>, 2> buffers_;
};

}  // namespace eig::impl
