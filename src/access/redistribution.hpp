// Moving data between the caller's block-cyclic array and the blocks that the ranks read or write.
#pragma once

#include "access/matrix_ref.hpp"
#include "dist/rank.hpp"

namespace eig::impl {

// A direction is seen from the ranks: they read the caller's matrix, or write it.
enum class Direction { read, write };

// Each rank cuts its block into pieces, and in every round all ranks move one piece each. A process's part of
// a piece is a rectangle of its local array, and travels as one message through host memory.
// A view's rows are bytes here, so that one class serves every type.
class Redistribution {
 public:
  // All processes construct one together. `matrix` must outlive it, and the pieces are squares of `side`.
  Redistribution(const MatrixRef& matrix, HostGroup& group, Index side);

  static constexpr Index host_bytes(Index entry_bytes, Index side) {
    return (2 + kHolderPieces) * side * side * entry_bytes;
  }

  // All ranks call this. `block` is device memory, and stands for the entries from (row, column) on.
  void move(Rank& rank, Direction direction, Index row, Index column, Matrix<std::byte> block);

 private:
  // A process may hold most of what all ranks want. It serves as many at once as fit in this many pieces.
  static constexpr Index kHolderPieces = 2;

  // A rectangle, in the numbering of the whole array or of a local one.
  struct Area {
    Range rows, columns;
    [[nodiscard]] Index size() const { return rows.size() * columns.size(); }
  };

  [[nodiscard]] Area piece_of(const Area& whole, Index k) const;
  [[nodiscard]] Area held_by(std::size_t holder, const Area& area) const;
  [[nodiscard]] std::size_t end_of_batch(const std::vector<Area>& pieces, std::size_t first) const;
  void move_batch(Queue& queue, Direction direction, const std::vector<Area>& pieces,
                  Matrix<std::byte> own_piece);
  void copy_local(Queue& queue, Direction direction, const std::vector<Area>& pieces) const;
  void interleave(Direction direction, const Area& piece) const;

  const MatrixRef& matrix_;
  HostGroup& group_;
  std::vector<BlockCyclic> layouts_;  // One for each rank.
  Index entry_bytes_, side_;
  Memory buffers_;
  // This rank's piece, that piece sorted by holder, and what this process holds of the ranks' pieces.
  std::byte *piece_, *sorted_, *held_;
};

// Refuses a layout that is illegal, or does not give each place of its grid to one process. It is collective.
void check_layout(HostGroup& group, const BlockCyclic& layout, const std::string& name);

}  // namespace eig::impl
