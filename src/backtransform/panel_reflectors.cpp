#include "backtransform/panel_reflectors.hpp"

namespace eig::impl {

namespace {
// A group starts on a multiple of this many rows, with zeros if need be, which keeps the products aligned.
constexpr Index kRowAlignment = 16;
}  // namespace

template <class T>
PanelReflectors<T>::PanelReflectors(Arena& arena, const Layout& layout, Index bandwidth, Index group_width,
                                    Index slab_width, SplitShape split)
    : relay_(arena, layout, group_width),
      square_(arena.matrix<T>(group_width, group_width)),
      first_product_(arena.matrix<T>(group_width, slab_width)),
      second_product_(arena.matrix<T>(group_width, slab_width)),
      products_(arena, split) {
  for (Index block = 0; block < layout.blocks(); ++block) {
    const Range all{layout.columns(block).begin, lesser(layout.columns(block).end, layout.n - bandwidth)};
    for (Index left = all.begin; left < all.end; left += group_width) {
      const Range columns{left, lesser(left + group_width, all.end)};
      const Matrix<T> t = layout.holds(block) ? arena.matrix<T>(group_width, columns.size()) : square_;
      groups_.push_back({block, left + bandwidth / kRowAlignment * kRowAlignment, columns,
                         t.top_left(columns.size(), columns.size())});
    }
  }
}

// T^-1 is the strict upper triangle of V^H V, with 1 / tau on the diagonal.
template <class T>
void PanelReflectors<T>::prepare(Queue& queue, const BlockColumns<T>& v, Vector<T> taus) const {
  for (const Group& group : groups_) {
    if (!v.layout().holds(group.block)) continue;
    const Hold held = v.hold(group.block, Access::read, Order::ascending);
    const Matrix<T> part = v.part(group.first_row, group.columns);
    const Matrix<T> inverse = square_.top_left(part.columns, part.columns);
    gemm(queue, 1, adjoint(part), part, 0, inverse);
    queue.run<SetInverseTaus<T>>(inverse, taus.slice(group.columns));
    queue.run<Fill<T>>(group.t.row_range({0, group.t.ld}), T{}, T(1));  // Its padding is broadcast too.
    solve_upper(queue, inverse, group.t);
  }
}

template <class T>
void PanelReflectors<T>::apply(Rank& rank, const BlockColumns<T>& v, Matrix<T> x) const {
  Queue& queue = rank.queue;
  const Layout& layout = v.layout();
  const auto piece = [&](Index k) {
    return typename ColumnRelay<T>::Piece{group_at(k).first_row, group_at(k).columns};
  };
  const auto before = [&](Index k) {
    rank.checkpoint(std::pow(share_of(layout.n - group_at(k).columns.end, layout.n), 2));
    rank.communicator.broadcast(queue, group_at(k).t.storage(), layout.holder(group_at(k).block));
  };
  const auto use = [&](Index k, Matrix<T> part) {
    // x -= V T V^H x
    const Matrix<T> rows = x.rows_from(group_at(k).first_row);
    const Matrix<T> first = first_product_.top_left(part.columns, x.columns);
    const Matrix<T> second = second_product_.top_left(part.columns, x.columns);
    products_.multiply(queue, 1, adjoint(part), rows, 0, first);
    products_.multiply(queue, 1, group_at(k).t, first, 0, second);
    products_.multiply(queue, -1, part, second, 1, rows);
  };
  relay_.show(rank, v, {std::ssize(groups_), piece, before, use});
}

EIG_INSTANTIATE_CLASS(PanelReflectors)

}  // namespace eig::impl
