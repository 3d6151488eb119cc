// One rank's block columns of a lower triangle: on its device, in host memory or in a scratch file.
#pragma once

#include "backend/entrywise.hpp"
#include "storage/block_table.hpp"

namespace eig::impl {

// Each block column is one contiguous matrix that starts with its whole diagonal block. While it holds A,
// that block has both triangles, and the padding under each column is zero.
template <class T>
class BlockColumns : public BlockTable {
 public:
  BlockColumns(Arena& arena, const Layout& layout, BlockCache* cache = nullptr, Residence residence = {})
      : BlockTable(arena, layout, kBytes<T>, cache, residence) {}

  // It must be resident or held, as for part().
  [[nodiscard]] Matrix<T> block(Index block) const {
    const Matrix<std::byte> bytes = bytes_of(block);
    return {reinterpret_cast<T*>(bytes.data), bytes.rows / kBytes<T>, bytes.columns, bytes.ld / kBytes<T>,
            bytes.owner};
  }

  // Some columns of one block column, from `first_row` down; both in the numbering of the whole matrix.
  [[nodiscard]] Matrix<T> part(Index first_row, Range columns) const {
    const Index k = layout().block_of(columns.begin), top = layout().columns(k).begin;
    return block(k).block({first_row - top, layout().n - top}, columns.shifted(-top));
  }

  // All of this rank's blocks, which must be resident.
  [[nodiscard]] std::vector<Matrix<T>> held() const {
    std::vector<Matrix<T>> blocks;
    for (Index k = 0; k < layout().held(); ++k) blocks.push_back(block(layout().nth_held(k)));
    return blocks;
  }

  // Calls visit(columns, block) for those of `blocks` that are this rank's, and holds each meanwhile.
  template <class Visit>
  void for_each(Range blocks, Order order, Access access, Visit visit) const {
    visit_blocks(blocks, order, access, [&](Index k) { visit(layout().columns(k), block(k)); });
  }

  // Calls visit(columns, part), in any order, for this rank's pieces of the trailing matrix that starts at
  // (first, first). Each part starts on the diagonal.
  template <class Visit>
  void for_each_from(Index first, Access access, Visit visit) const {
    visit_blocks({layout().block_of(first), layout().blocks()}, Order::any, access, [&](Index k) {
      const Range columns{greater(layout().columns(k).begin, first), layout().columns(k).end};
      if (!columns.empty()) visit(columns, part(columns.begin, columns));
    });
  }

  void clear(Queue& queue) const {
    for (const Vector<std::byte>& whole : clear_those_away()) fill(queue, whole.as<T>(), T{});
  }
};

}  // namespace eig::impl
