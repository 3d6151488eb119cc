// One rank's block columns of a lower triangle.
#pragma once

#include <vector>

#include "backend/arena.hpp"
#include "backend/entrywise.hpp"
#include "dist/layout.hpp"

namespace eig::impl {

// Each block column is one contiguous matrix that starts with its whole diagonal block. While it holds A,
// that block has both triangles, and the padding under each column is zero.
template <class T>
class BlockColumns {
 public:
  BlockColumns(Arena& arena, const Layout& layout) : layout_(layout) {
    for (Index k = 0; k < layout.held(); ++k) {
      const Range columns = layout.columns(layout.nth_held(k));
      held_.push_back(arena.matrix<T>(layout.n - columns.begin, columns.size()));
    }
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<Matrix<T>>& held() const { return held_; }

  [[nodiscard]] Matrix<T> block(Index block) const {
    expect(layout_.holds(block), "a rank reads only its own block columns");
    return held_[static_cast<std::size_t>(layout_.held_before(block))];
  }

  // Some columns of one block column, from `first_row` down; both in the numbering of the whole matrix.
  [[nodiscard]] Matrix<T> part(Index first_row, Range columns) const {
    const Index k = layout_.block_of(columns.begin), top = layout_.columns(k).begin;
    return block(k).block({first_row - top, layout_.n - top}, columns.shifted(-top));
  }

  // Calls visit(columns, part) for this rank's pieces of the trailing matrix that starts at (first, first).
  // Each part starts on the diagonal.
  template <class Visit>
  void for_each_from(Index first, Visit visit) const {
    for (Index k = layout_.held_before(layout_.block_of(first)); k < layout_.held(); ++k) {
      Range columns = layout_.columns(layout_.nth_held(k));
      columns.begin = greater(columns.begin, first);
      if (!columns.empty()) visit(columns, part(columns.begin, columns));
    }
  }

  void clear(Queue& queue) const {
    for (Matrix<T> whole : held_) {
      whole.rows = whole.ld;
      fill(queue, whole, T{});
    }
  }

 private:
  Layout layout_;
  std::vector<Matrix<T>> held_;
};

}  // namespace eig::impl
