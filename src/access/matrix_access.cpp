#include "access/matrix_access.hpp"

namespace eig::impl {

MatrixAccess::MatrixAccess(MatrixRef ref, PinnedRing* ring, HostGroup& group, Index piece_side)
    : matrix(std::move(ref)), ring_(ring) {
  if (matrix.layout) redistribution_.emplace(matrix, group, piece_side);
}

void MatrixAccess::move(Rank& rank, Direction direction, Index row, Index column, Matrix<std::byte> block,
                        std::span<const double> values) {
  const bool reads = direction == Direction::read;
  if (redistribution_) return redistribution_->move(rank, direction, row, column, block);

  if (matrix.place == Place::callback) {
    // The callback runs on the caller's thread, directly on pinned memory, and never for an empty block.
    return rank.between_collectives([&] {
      through_ring(rank.queue, direction, block, [&](Range bytes, Range columns, Matrix<std::byte> slot) {
        expect(reads || slot.rows == block.rows, "a slot of the ring holds a column");
        const auto own =
            values.empty() ? values : std::span(values.data() + columns.begin, values.data() + columns.end);
        rank.on_caller([&] {
          (reads ? matrix.fill : matrix.take)(row + bytes.begin / matrix.entry_bytes, column + columns.begin,
                                              slot, own);
        });
      });
    });
  }

  if (block.empty()) return;
  const Matrix<std::byte> stored = matrix.block_like(row, column, block);
  if (matrix.place == Place::host) {
    return through_ring(rank.queue, direction, block,
                        [&](Range bytes, Range columns, Matrix<std::byte> slot) {
                          const Matrix<std::byte> piece = stored.block(bytes, columns);
                          reads ? ring_->pool().copy(piece, slot) : ring_->pool().copy(slot, piece);
                        });
  }
  // A device array may lie on another GPU than the rank's, so only transfers touch it.
  if (reads) return rank.queue.transfer(stored, block);
  rank.queue.transfer(block, stored);
  rank.queue.synchronize();
}

void MatrixAccess::through_ring(Queue& queue, Direction direction, Matrix<std::byte> block,
                                const PinnedRing::Visit& visit) {
  direction == Direction::read ? ring_->upload(queue, block, visit) : ring_->download(queue, block, visit);
}

}  // namespace eig::impl
