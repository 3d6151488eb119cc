// Columns of the eigenvector matrix Z of a solved tree. merge_tree.hpp describes the factors of Z.
#pragma once

#include "divide/merge_tree.hpp"

namespace eig::impl {

template <class T>
class SlabBuilder {
 public:
  // The tree must have been made with DivideShape::vectors, and be solved before the first build().
  SlabBuilder(Arena& arena, const MergeTree& tree, Index slab_width);

  // The n x columns.size() matrix x becomes those columns of Z. This is not collective.
  void build(Queue& queue, Range columns, Matrix<T> x);
  // These columns need not be consecutive.
  void build(Queue& queue, std::span<const Index> columns, Matrix<T> x);

 private:
  using R = Real<T>;

  void form_base(Queue& queue);
  void build_chunk(Queue& queue, Matrix<T> x);
  void multiply_fields(Queue& queue, const FieldLayout& fields, const LevelLayout& layout, Index columns);
  template <class Generate>
  void multiply_tiles(Queue& queue, Matrix<R> x, Matrix<R> y, Generate generate);
  void descend(Queue& queue, const MergeLevel& level, Matrix<R> deflated, Index columns);
  Matrix<R> generated(Index rows, Index columns) const;

  const MergeTree& tree_;
  const TreeGeometry& geometry_;
  Index tile_edge_;
  bool has_base_ = false;
  Index chunk_ = 0;
  // A level takes coefficients_, puts U times them into product_, and leaves its children's in next_. Rows
  // that pad a layout are multiplied by zeros, so coefficients_ and next_ must be finite throughout.
  Matrix<R> coefficients_, product_, next_;
  Matrix<R> base_;  // The eigenvector matrices at base_depth, stacked.
  Vector<R> generated_;
  Vector<Index> positions_;  // The root's positions for the columns of a chunk.
};

}  // namespace eig::impl
