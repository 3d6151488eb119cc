// Broadcasting one rank's columns to all, while they compute.
#pragma once

#include <array>
#include <tuple>

#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// Each piece is broadcast aside while the main queue works on the one before.
template <class T>
class ColumnBroadcast {
 public:
  // Some columns, from `first_row` down. With several ranks they may go on into further block columns, and
  // are then zero above those.
  struct Piece {
    Index first_row;
    Range columns;
  };

  struct Walk {
    Index count;
    std::function<Piece(Index k)> piece;
    std::function<void(Index k, Matrix<T> part)> before;  // It may communicate.
    std::function<void(Index k, Matrix<T> part)> use;     // It must not communicate.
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
      if (k < walk.count) walk.before(k, part);
      Event arrived;
      if (k > 0)
        std::tie(next, arrived) = send(rank, a, walk.piece(k - 1), buffers_[static_cast<std::size_t>(k % 2)]);
      if (k < walk.count) walk.use(k, part);
      rank.queue.wait(arrived);
    }
  }

  // Shows whole block columns in that order, and calls Rank::progress before each.
  void show_blocks(Rank& rank, const LowerTriangle<T>& a,
                   const std::function<void(Range columns, Matrix<T> block)>& use) const {
    const Distribution& dist = a.distribution();
    const auto piece = [&](Index k) { return Piece{dist.columns(k).begin, dist.columns(k)}; };
    const auto before = [&](Index k, Matrix<T>) {
      rank.progress(std::pow(share_of(dist.n - dist.columns(k).end, dist.n), 2));
    };
    const auto use_block = [&](Index k, Matrix<T> block) { use(dist.columns(k), block); };
    show(rank, a, {dist.blocks(), piece, before, use_block});
  }

 private:
  static void show_in_place(const LowerTriangle<T>& a, const Walk& walk) {
    for (Index k = walk.count - 1; k >= 0; --k) {
      const Piece piece = walk.piece(k);
      const Hold held =
          a.hold(a.distribution().block_of(piece.columns.begin), Access::read, Order::descending);
      const Matrix<T> part = a.part(piece.first_row, piece.columns);
      walk.before(k, part);
      walk.use(k, part);
    }
  }

  static std::pair<Matrix<T>, Event> send(Rank& rank, const LowerTriangle<T>& a, const Piece& piece,
                                          Vector<T> buffer) {
    const Distribution& dist = a.distribution();
    const Index first = dist.block_of(piece.columns.begin),
                ld = padded<T>(dist.n - dist.columns(first).begin);
    const Matrix<T> whole = buffer.as_matrix(dist.n - piece.first_row, piece.columns.size(), ld);
    Event arrived;
    for (Index block = dist.block_of(piece.columns.end - 1); block >= first; --block) {
      const Range columns{greater(dist.columns(block).begin, piece.columns.begin),
                          lesser(dist.columns(block).end, piece.columns.end)};
      const Matrix<T> part = whole.column_range(columns.shifted(-piece.columns.begin));
      const Hold held = a.hold(block, Access::read, Order::descending);
      if (dist.holds(block) && block == first) {
        rank.queue.transfer(a.part(piece.first_row, columns).storage(), part.storage());
      } else if (dist.holds(block)) {
        const Index top = greater(columns.begin, piece.first_row);
        fill(rank.queue, part.storage(), T{});
        copy(rank.queue, a.part(top, columns), part.rows_from(top - piece.first_row));
      }
      arrived = rank.aside(
          [&](Queue& side) { rank.communicator.broadcast(side, part.storage(), dist.holder(block)); });
    }
    return {whole, arrived};
  }

  std::array<Vector<T>, 2> buffers_;
};

}  // namespace eig::impl
