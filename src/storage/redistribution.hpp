// Between the caller's block-cyclic array and the blocks that the ranks read or write.
#pragma once

#include "dist/processes.hpp"
#include "eig/block_cyclic.hpp"
#include "storage/arrays.hpp"

namespace eig::impl {

// How an array lies on the processes.
struct Spread {
  Processes* processes;
  BlockCyclic layout;
  Index side;  // Of a square piece.
};

// Each rank cuts its block into pieces, and in every round all ranks move one piece each. A process's part of
// a piece is a rectangle of its local array, and travels as one message through host memory.
// A view's rows are bytes here, so that one class serves every type.
class Redistribution {
 public:
  enum class Way { from_array, to_array };

  // Copies between a message and the part of this process's array that starts at (row, column).
  template <class T>
  using Local = std::function<void(Queue& queue, Way way, Index row, Index column, Matrix<T> message)>;

  // Collective.
  Redistribution(const Spread& spread, Index entry_bytes, Local<std::byte> local);

  static constexpr Index host_bytes(Index entry_bytes, Index side) {
    return (2 + kHolderPieces) * side * side * entry_bytes;
  }

  // Collective. `block` is device memory, and stands for the entries from (row, column) on.
  void move(Rank& rank, Way way, Index row, Index column, Matrix<std::byte> block);

 private:
  // A process may hold most of what all ranks want. It serves as many at once as fit in this many pieces.
  static constexpr Index kHolderPieces = 2;

  // In the numbering of the whole array, or of a local one.
  struct Area {
    Range rows, columns;
    [[nodiscard]] Index size() const { return rows.size() * columns.size(); }
  };

  [[nodiscard]] Area piece_of(const Area& whole, Index k) const;
  [[nodiscard]] Area held_by(std::size_t holder, const Area& area) const;
  [[nodiscard]] std::size_t end_of_batch(const std::vector<Area>& pieces, std::size_t first) const;
  void move_batch(Queue& queue, Way way, const std::vector<Area>& pieces, Matrix<std::byte> own_piece);
  void copy_local(Queue& queue, Way way, const std::vector<Area>& pieces) const;
  void interleave(Way way, const Area& piece) const;

  Processes& processes_;
  std::vector<BlockCyclic> layouts_;  // By rank.
  Local<std::byte> local_;
  Index entry_bytes_, side_;
  Memory buffers_;
  // This rank's piece, the same sorted by holder, and what this process holds of the ranks' pieces.
  std::byte *piece_, *sorted_, *held_;
};

// Of this process's array, up to the end of a matrix of that size.
inline Extent local_extent(const BlockCyclic& layout, Index rows, Index columns) {
  return {layout.rows.held(layout.rows.offset + rows), layout.columns.held(layout.columns.offset + columns)};
}

// `array` is on the host or on any GPU.
template <class T>
Redistribution::Local<T> access_to(Matrix<T> array) {
  return [array](Queue& queue, Redistribution::Way way, Index row, Index column, Matrix<T> message) {
    const Matrix<T> part = block_like(array, row, column, message);
    way == Redistribution::Way::from_array ? queue.transfer(part, message) : queue.transfer(message, part);
  };
}

// Refuses a layout that is illegal, or that does not give each place of its grid to one process. Collective.
void check_layout(Processes& processes, const BlockCyclic& layout, const char* name);

template <class T>
class BlockCyclicArray final : public Source<T>, public Sink<T> {
 public:
  using Way = Redistribution::Way;

  BlockCyclicArray(const Spread& spread, Redistribution::Local<T> local)
      : redistribution_(spread, kBytes<T>,
                        [local = std::move(local)](Queue& queue, Way way, Index row, Index column,
                                                   Matrix<std::byte> message) {
                          const Index rows = message.rows / kBytes<T>;
                          local(queue, way, row, column,
                                {reinterpret_cast<T*>(message.data), rows, message.columns, rows});
                        }) {}

  void read(Rank& rank, Index row, Index column, Matrix<T> to) override {
    redistribution_.move(rank, Way::from_array, row, column, as_bytes(to));
  }

  void write(Rank& rank, Index column, Matrix<T> from, std::span<const double> /*values*/) override {
    redistribution_.move(rank, Way::to_array, 0, column, as_bytes(from));
  }

 private:
  Redistribution redistribution_;
};

}  // namespace eig::impl
