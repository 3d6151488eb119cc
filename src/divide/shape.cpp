#include "divide/shape.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "divide/far_field.hpp"

namespace eig::impl {

namespace {
// Up to this order an explicit matrix costs no more flops than one level with a far field.
constexpr Index kLargestExplicit = 512;
// Blocks are a whole number of a product kernel's tiles.
constexpr Index kBlockMultiple = 64;
}  // namespace

TreeGeometry::TreeGeometry(const DivideShape& divide_shape)
    : shape(divide_shape), points(shape.epsilon < kEpsilon<float> ? kDoublePoints : kSinglePoints) {
  expect(shape.n >= 1 && shape.leaf_size >= 1 && shape.tile >= 1, "a merge tree's sizes are positive");
  while (level(leaf_depth).largest() > lesser(shape.leaf_size, kLargestLeaf)) ++leaf_depth;
  while (base_depth < leaf_depth && level(base_depth).largest() > lesser(shape.tile, kLargestExplicit)) {
    ++base_depth;
  }
}

// A row costs 3 b + K (points / b)^2 products in blocks of b, which is least at b^3 = 2 K points^2 / 3.
Index TreeGeometry::block_rows(int depth) const {
  const Index cube = 2 * level(depth).largest() * points * points / 3;
  Index rows = kBlockMultiple;
  while (rows * rows * rows < cube) rows += kBlockMultiple;
  rows = lesser(rows, shape.tile / 2);
  return rows >= 2 * points ? rows : 0;
}

Index TreeGeometry::spare_rows(int depth) const {
  return block_rows(depth) == 0 ? 0 : shape.n / 4 + 2 * block_rows(depth);
}

Index TreeGeometry::layout_rows(int depth) const {
  if (!is_large(depth)) return level(depth).stacked_rows();
  return shape.n + spare_rows(depth) + 2 * block_rows(depth) + Level::kAlignment * level(depth).nodes();
}

// Columns of floats are padded most, so the sizes serve doubles too.
Index TreeGeometry::generated_entries() const {
  Index entries = 0;
  for (int depth = 0; depth <= leaf_depth; ++depth) {
    const Level at = level(depth);
    if (depth > base_depth) entries = greater(entries, padded<float>(at.stacked_rows()) * at.stride());
    if (!is_large(depth)) continue;
    const Index edge = lesser(shape.tile, at.largest());
    entries = std::max(
        {entries, padded<float>(edge) * edge, padded<float>(layout_rows(depth)) * 3 * block_rows(depth)});
  }
  return entries;
}

Index TreeGeometry::generated_edge() const {
  const Index unit = padded<float>(1), edge = static_cast<Index>(std::sqrt(generated_entries()));
  return greater(edge / unit * unit, shape.tile);
}

}  // namespace eig::impl
