#include "divide/slab_builder.hpp"

#include <numeric>
#include <utility>

#include "device/entrywise.hpp"
#include "divide/slab_kernels.hpp"

namespace eig::impl {

namespace {

// y = diag(the stack's square matrices) x, in the level's stacked layout.
template <class R>
void multiply_stack(Queue& queue, Level level, Matrix<R> stack, Matrix<R> x, Matrix<R> y, Index columns) {
  const Index m = level.stride();
  queue.run<BatchedGemm<R>>(level.nodes(), stack.top_left(m, m), false, m, x.top_left(m, columns), m, R{0},
                            y.top_left(m, columns), m);
}

}  // namespace

template <class T>
SlabBuilder<T>::SlabBuilder(Arena& arena, const MergeTree& tree, Index slab_width)
    : tree_(tree), geometry_(tree.geometry_), tile_edge_(geometry_.generated_edge()) {
  const DivideShape& shape = geometry_.shape;
  expect(shape.vectors, "a slab builder's tree keeps its factors");
  Index rows = 0;
  for (int depth = 0; depth <= geometry_.leaf_depth; ++depth)
    rows = greater(rows, geometry_.layout_rows(depth));
  const Level base = geometry_.level(geometry_.base_depth);
  chunk_ = greater(lesser(lesser(shape.tile, slab_width), kLargestOperand / padded<R>(rows)), 1);
  for (Matrix<R>* buffer : {&coefficients_, &product_, &next_}) {
    *buffer = arena.matrix<R>(rows, greater(chunk_, base.stride()));
  }
  base_ = arena.matrix<R>(base.stacked_rows(), base.stride());
  generated_ = arena.vector<R>(geometry_.generated_entries());
  positions_ = arena.vector<Index>(chunk_);
}

template <class T>
void SlabBuilder<T>::build(Queue& queue, Range columns, Matrix<T> x) {
  std::vector<Index> list(static_cast<std::size_t>(columns.size()));
  std::iota(list.begin(), list.end(), columns.begin);
  build(queue, list, x);
}

template <class T>
void SlabBuilder<T>::build(Queue& queue, std::span<const Index> columns, Matrix<T> x) {
  if (columns.empty()) return;
  expect(x.rows == geometry_.shape.n && x.columns == std::ssize(columns),
         "a slab has the shape of its columns");
  if (!std::exchange(has_base_, true)) form_base(queue);
  for (Index k = 0; k < ceil_div(x.columns, chunk_); ++k) {
    const Range chunk = Range{0, x.columns}.piece(k, chunk_);
    std::vector<Index> positions(columns.begin() + chunk.begin, columns.begin() + chunk.end);
    for (Index& position : positions) position = tree_.order_.at(static_cast<std::size_t>(position));
    queue.upload(positions, positions_);
    build_chunk(queue, x.column_range(chunk));
  }
}

// Every level is block diagonal, so the stack of all base nodes' matrices goes down the tree as one slab.
template <class T>
void SlabBuilder<T>::form_base(Queue& queue) {
  fill(queue, coefficients_, 0);
  fill(queue, next_, 0);
  const Level base = geometry_.level(geometry_.base_depth), leaves = tree_.leaves_.level;
  for (int depth = base.depth; depth <= leaves.depth; ++depth) {
    const Level level = geometry_.level(depth);
    const Matrix<R> stack = depth == base.depth ? product_.top_left(level.stacked_rows(), level.stride())
                                                : generated(level.stacked_rows(), level.stride());
    if (depth < leaves.depth) {
      queue.run<StackedMerges<R>>(host_view(tree_.levels())[depth].secular, stack);
    } else {
      const Level with_padding{stack.rows, 0};
      queue.run<Restack<double, R>>(with_padding, tree_.leaves_.vectors, with_padding, stack);
    }
    if (depth > base.depth) multiply_stack(queue, level, stack, coefficients_, product_, base_.columns);
    if (depth < leaves.depth) descend(queue, host_view(tree_.levels())[depth], product_, base_.columns);
  }
  fill(queue, base_, 0);
  queue.run<Restack<R, R>>(leaves, product_, base, base_);
}

template <class T>
void SlabBuilder<T>::build_chunk(Queue& queue, Matrix<T> x) {
  const MergeLevel& root = tree_.levels().front();
  queue.run<RootColumns<R>>(root.secular, positions_.first(x.columns), product_);
  descend(queue, root, product_, x.columns);

  for (int depth = 1; depth < geometry_.base_depth; ++depth) {
    const MergeLevel& level = host_view(tree_.levels())[depth];
    const LevelLayout& layout = level.layout;
    if (!layout.blocks.empty()) {
      const FieldLayout fields{level.secular, level.blocks.first(std::ssize(layout.blocks)), tree_.points_,
                               layout.block_rows, level.blocks.owner};
      multiply_fields(queue, fields, layout, x.columns);
    }
    for (const LevelLayout::Merge& merge : layout.merges) {
      if (!merge.blocks.empty()) continue;
      const Range rows = Range{0, merge.positions.size()}.shifted(merge.row), all{0, x.columns};
      const Index first = merge.positions.begin;
      multiply_tiles(queue, coefficients_.block(rows, all), product_.block(rows, all),
                     [&](Index top, Index left, Matrix<R> tile) {
                       queue.run<SecularTile<R>>(level.secular, first + top, first + left, tile);
                     });
    }
    descend(queue, level, coefficients_, x.columns);
  }

  const Level base = geometry_.level(geometry_.base_depth);
  multiply_stack(queue, base, base_, coefficients_, product_, x.columns);
  queue.run<Restack<R, T>>(base, product_, geometry_.level(0), x);
}

template <class T>
void SlabBuilder<T>::multiply_fields(Queue& queue, const FieldLayout& fields, const LevelLayout& layout,
                                     Index columns) {
  const Index count = fields.blocks.size, b = fields.block_rows, p = fields.points.size;
  const Range all{0, columns};
  const Matrix<R> x = coefficients_.block({b, 2 * b}, all), y = product_.block({b, 2 * b}, all);
  // A block has at least twice as many rows as points, so both fit.
  const Matrix<R> sources = next_.top_left(count * p, columns);
  const Matrix<R> field = next_.block({count * p, 2 * count * p}, all);

  // y = Near x
  const Matrix<R> near = generated(fields.rows(), 3 * b);
  queue.run<NearField<R>>(fields, near);
  queue.run<BatchedGemm<R>>(count, near.top_left(b, 3 * b), false, b, coefficients_.top_left(3 * b, columns),
                            b, R{0}, y, b);

  // sources = RootBasis^T x
  const Matrix<R> basis = generated(fields.rows(), p);
  queue.run<Basis<R>>(fields, Side::roots, basis);
  queue.run<BatchedGemm<R>>(count, basis.top_left(b, p), true, b, x, b, R{0}, sources.top_left(p, columns),
                            p);

  // field = Coupling sources
  for (const LevelLayout::Merge& merge : layout.merges) {
    const Range rows{merge.blocks.begin * p, merge.blocks.end * p};
    multiply_tiles(queue, sources.row_range(rows), field.row_range(rows),
                   [&](Index top, Index left, Matrix<R> tile) {
                     queue.run<CouplingTile<R>>(fields, rows.begin + top, rows.begin + left, tile);
                   });
  }

  // y += PoleBasis field
  queue.run<Basis<R>>(fields, Side::poles, basis);
  queue.run<BatchedGemm<R>>(count, basis.top_left(b, p), false, b, field.top_left(p, columns), p, R{1}, y, b);
}

// y = A x for a square A, where generate(top, left, tile) enqueues the tile of A from (top, left) on.
template <class T>
template <class Generate>
void SlabBuilder<T>::multiply_tiles(Queue& queue, Matrix<R> x, Matrix<R> y, Generate generate) {
  if (x.empty()) return;
  // The tiles are of nearly one size, as a thin last one would waste the card.
  const Index most = tile_edge_, count = ceil_div(x.rows, most);
  const Index edge = lesser(padded<R>(ceil_div(x.rows, count)), most);
  for (Index top = 0; top < x.rows; top += edge) {
    for (Index left = 0; left < x.rows; left += edge) {
      const Range rows{top, lesser(top + edge, x.rows)}, inner{left, lesser(left + edge, x.rows)};
      const Matrix<R> tile = generated(rows.size(), inner.size());
      generate(top, left, tile);
      gemm(queue, 1, tile, x.row_range(inner), left == 0 ? 0 : 1, y.row_range(rows));
    }
  }
}

// The kept rows are in product_. Afterwards coefficients_ holds the children's.
template <class T>
void SlabBuilder<T>::descend(Queue& queue, const MergeLevel& level, Matrix<R> deflated, Index columns) {
  queue.run<FollowRoutes<R>>(level.routes, product_, deflated, next_.column_range({0, columns}));
  std::swap(coefficients_, next_);
}

template <class T>
Matrix<Real<T>> SlabBuilder<T>::generated(Index rows, Index columns) const {
  expect(padded<R>(rows) * columns <= generated_.size, "a generated matrix fits its buffer");
  return generated_.as_matrix(rows, columns, padded<R>(rows));
}

EIG_INSTANTIATE_CLASS(SlabBuilder)

}  // namespace eig::impl
