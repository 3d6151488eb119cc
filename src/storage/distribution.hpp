// Who owns which block column of the lower triangle.
#pragma once

#include "core/views.hpp"

namespace eig::impl {

// Block column k is columns [k width, (k + 1) width), from row k width down. Rank k mod ranks holds it.
struct Distribution {
  Index n = 0, width = 1;
  int ranks = 1, rank = 0;

  [[nodiscard]] EIG_HD Index blocks() const { return ceil_div(n, width); }
  [[nodiscard]] EIG_HD Index block_of(Index column) const { return column / width; }
  [[nodiscard]] EIG_HD Range columns(Index block) const { return Range{0, n}.piece(block, width); }
  [[nodiscard]] EIG_HD int holder(Index block) const { return static_cast<int>(block % ranks); }
  [[nodiscard]] EIG_HD bool holds(Index block) const { return holder(block) == rank && block < blocks(); }
  // Returns how many of the blocks before `block` this rank holds.
  [[nodiscard]] EIG_HD Index held_before(Index block) const { return (block + ranks - 1 - rank) / ranks; }
  [[nodiscard]] EIG_HD Index held() const { return held_before(blocks()); }
  // Returns the block that is this rank's k-th.
  [[nodiscard]] EIG_HD Index nth_held(Index k) const { return k * ranks + rank; }
};

}  // namespace eig::impl
