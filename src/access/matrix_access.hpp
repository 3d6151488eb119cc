// One rank's way to move blocks between its device and a caller's matrix.
#pragma once

#include "access/matrix_ref.hpp"
#include "access/redistribution.hpp"
#include "storage/pinned_ring.hpp"

namespace eig::impl {

// All ranks make each call together; one with nothing to move passes an empty view. A call follows the work
// that is already in the rank's queue.
class MatrixAccess {
 public:
  // `ring` may be null unless the matrix needs one. A block-cyclic matrix moves in squares of `piece_side`,
  // and opening it is collective.
  MatrixAccess(MatrixRef ref, PinnedRing* ring, HostGroup& group, Index piece_side);
  MatrixAccess(const MatrixAccess&) = delete;
  MatrixAccess& operator=(const MatrixAccess&) = delete;

  // Fills `to` with the block whose first entry is (row, column), as it is stored. Later work in the queue
  // sees the block. What a callback leaves unwritten arrives as garbage.
  template <class T>
  void read(Rank& rank, Index row, Index column, Matrix<T> to) {
    move(rank, Direction::read, row, column, as_bytes(to), {});
  }

  // Stores `from` as the block whose first entry is (row, column), and returns once it has arrived. A
  // callback gets whole columns of the block, with their `values`.
  template <class T>
  void write(Rank& rank, Index row, Index column, Matrix<T> from, std::span<const double> values = {}) {
    move(rank, Direction::write, row, column, as_bytes(from), values);
  }

  const MatrixRef matrix;

 private:
  void move(Rank& rank, Direction direction, Index row, Index column, Matrix<std::byte> block,
            std::span<const double> values);
  void through_ring(Queue& queue, Direction direction, Matrix<std::byte> block,
                    const PinnedRing::Visit& visit);

  PinnedRing* ring_;
  std::optional<Redistribution> redistribution_;
};

}  // namespace eig::impl
