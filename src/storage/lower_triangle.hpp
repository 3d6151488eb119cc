// One rank's block columns of a lower triangle: on its device, in host memory or in a scratch file.
#pragma once

#include "device/entrywise.hpp"
#include "storage/block_table.hpp"

namespace eig::impl {

// Each block column is one contiguous matrix that starts with its whole diagonal block. While it holds A,
// that block has both triangles, and the padding under each column is zero.
template <class T>
class LowerTriangle : public BlockTable {
 public:
  LowerTriangle(Arena& arena, const Distribution& dist, BlockCache* cache = nullptr, Residence residence = {})
      : BlockTable(arena, dist, kBytes<T>, cache, residence) {}

  // The block column must be resident or held, as for part().
  [[nodiscard]] Matrix<T> block(Index block) const { return as_entries<T>(bytes_of(block)); }

  // Returns some columns of one block column, from `first_row` down. Both count in the whole matrix.
  [[nodiscard]] Matrix<T> part(Index first_row, Range columns) const {
    const Index k = distribution().block_of(columns.begin), top = distribution().columns(k).begin;
    return block(k).block({first_row - top, distribution().n - top}, columns.shifted(-top));
  }

  // Returns all of this rank's blocks, which must be resident.
  [[nodiscard]] std::vector<Matrix<T>> held() const {
    std::vector<Matrix<T>> blocks;
    for (Index k = 0; k < distribution().held(); ++k) blocks.push_back(block(distribution().nth_held(k)));
    return blocks;
  }

  // Calls visit(columns, block) for those of `blocks` that are this rank's, and holds each meanwhile.
  template <class Visit>
  void for_each(Range blocks, Order order, Access access, Visit visit) const {
    visit_blocks(blocks, order, access, [&](Index k) { visit(distribution().columns(k), block(k)); });
  }

  // Calls visit(columns, part) for this rank's pieces of the trailing matrix that starts at
  // (first, first). Each part starts on the diagonal.
  template <class Visit>
  void for_each_from(Index first, Access access, Visit visit, Order order = Order::any) const {
    visit_blocks({distribution().block_of(first), distribution().blocks()}, order, access, [&](Index k) {
      const Range columns{greater(distribution().columns(k).begin, first), distribution().columns(k).end};
      if (!columns.empty()) visit(columns, part(columns.begin, columns));
    });
  }

  void clear(Queue& queue) const {
    for (const Vector<std::byte>& whole : clear_evicted()) fill(queue, whole.as<T>(), T{});
  }
};

}  // namespace eig::impl
