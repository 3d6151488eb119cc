// The shape of the merge tree, and every size that follows from it.
#pragma once

#include "core/views.hpp"

namespace eig::impl {

constexpr Index kLargestLeaf = 32;
constexpr Index kDefaultDivideTile = 2048;

struct DivideShape {
  Index n = 1;
  Index leaf_size = kLargestLeaf;     // The most rows in a leaf. More than kLargestLeaf counts as that.
  double epsilon = kEpsilon<double>;  // The unit roundoff of the input type.
  bool vectors = true;
  // The columns of a slab that are built at once. A SlabBuilder's workspace is proportional to n tile.
  Index tile = kDefaultDivideTile;
};

// The 2^depth nodes that share the rows evenly. Node k has the children 2 k and 2 k + 1, and may be empty.
//
// A node's eigenvectors are numbered like its rows; that number is an eigenvector's position. In the stacked
// layout, which batched products need, node k is moved to row k stride().
struct Level {
  Index n = 0;
  int depth = 0;

  [[nodiscard]] EIG_HD Index nodes() const { return Index{1} << depth; }
  [[nodiscard]] EIG_HD Range rows(Index node) const { return {n * node >> depth, n * (node + 1) >> depth}; }
  [[nodiscard]] EIG_HD Index node_of(Index row) const { return (((row + 1) << depth) - 1) / n; }
  [[nodiscard]] EIG_HD Index largest() const { return (n + nodes() - 1) >> depth; }

  // Tensor cores want operands that start on 16 bytes; tiny nodes are not worth the padding.
  static constexpr Index kAlignment = 4, kSmallestAligned = 16;
  [[nodiscard]] EIG_HD Index stride() const {
    return largest() < kSmallestAligned ? largest() : round_up(largest(), kAlignment);
  }
  [[nodiscard]] EIG_HD Index stacked_rows() const { return nodes() * stride(); }
  [[nodiscard]] EIG_HD Index stacked(Index row) const {
    const Index node = node_of(row);
    return node * stride() + row - rows(node).begin;
  }
};

// The root is at depth 0 and is always a merge. The nodes at base_depth are small enough for explicit
// eigenvector matrices. The levels between those two are the large ones.
struct TreeGeometry {
  DivideShape shape;
  int leaf_depth = 1, base_depth = 1;
  Index points;  // Interpolation points in each block of the far field.

  explicit TreeGeometry(const DivideShape& divide_shape);

  [[nodiscard]] Level level(int depth) const { return {shape.n, depth}; }
  [[nodiscard]] bool is_large(int depth) const { return 0 < depth && depth < base_depth; }
  // Returns the rows in a block of a large level's band, or 0 if the tile is too small for a far field.
  [[nodiscard]] Index block_rows(int depth) const;
  // Returns how many rows of zeros may pad a large level's blocks.
  [[nodiscard]] Index spare_rows(int depth) const;
  // Returns the most rows that a level's layout has.
  [[nodiscard]] Index layout_rows(int depth) const;
  // Returns the entries of the buffer in which a level's matrices are generated, and the edge of the largest
  // square that it takes.
  [[nodiscard]] Index generated_entries() const;
  [[nodiscard]] Index generated_edge() const;
};

}  // namespace eig::impl
