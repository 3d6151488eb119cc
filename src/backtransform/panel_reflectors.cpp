#include "backtransform/panel_reflectors.hpp"

#include "blas/triangular.hpp"

namespace eig::impl {

namespace {
// A group starts on a multiple of this many rows, with zeros if need be, which keeps the products aligned.
constexpr Index kRowAlignment = 16;
}  // namespace

template <class T>
ReflectorGroups<T>::ReflectorGroups(Arena& arena, const Distribution& dist, Index bandwidth,
                                    Index group_width)
    : square_(arena.matrix<T>(group_width, group_width)) {
  for (Index block = 0; block < dist.blocks(); ++block) {
    const Range all{dist.columns(block).begin, lesser(dist.columns(block).end, dist.n - bandwidth)};
    for (Index left = all.begin; left < all.end; left += group_width) {
      const Range columns{left, lesser(left + group_width, all.end)};
      const Matrix<T> t = dist.holds(block) ? arena.matrix<T>(group_width, columns.size()) : square_;
      groups_.push_back({block, left + bandwidth / kRowAlignment * kRowAlignment, columns,
                         t.top_left(columns.size(), columns.size())});
    }
  }
}

// T^-1 is the strict upper triangle of V^H V, with 1 / tau on the diagonal.
template <class T>
void ReflectorGroups<T>::form(Queue& queue, const LowerTriangle<T>& v, Vector<T> taus) const {
  for (const Group& group : groups_) {
    if (!v.distribution().holds(group.block)) continue;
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
PanelReflectors<T>::PanelReflectors(Arena& arena, const Distribution& dist, Index group_width,
                                    Index slab_width, SplitShape split)
    : broadcast_(arena, dist, group_width),
      first_product_(arena.matrix<T>(group_width, slab_width)),
      second_product_(arena.matrix<T>(group_width, slab_width)),
      products_(arena, split) {}

template <class T>
void PanelReflectors<T>::apply(Rank& rank, const LowerTriangle<T>& v, const ReflectorGroups<T>& groups,
                               Matrix<T> x) const {
  Queue& queue = rank.queue;
  const Distribution& dist = v.distribution();
  const auto piece = [&](Index k) {
    return typename ColumnBroadcast<T>::Piece{groups[k].first_row, groups[k].columns};
  };
  const auto before = [&](Index k) {
    rank.progress(std::pow(share_of(dist.n - groups[k].columns.end, dist.n), 2));
    rank.communicator.broadcast(queue, groups[k].t.storage(), dist.holder(groups[k].block));
  };
  const auto use = [&](Index k, Matrix<T> part) {
    // x -= V T V^H x
    const Matrix<T> rows = x.rows_from(groups[k].first_row);
    const Matrix<T> first = first_product_.top_left(part.columns, x.columns);
    const Matrix<T> second = second_product_.top_left(part.columns, x.columns);
    products_.multiply(queue, 1, adjoint(part), rows, 0, first);
    products_.multiply(queue, 1, groups[k].t, first, 0, second);
    products_.multiply(queue, -1, part, second, 1, rows);
  };
  broadcast_.show(rank, v, {groups.size(), piece, before, use});
}

EIG_INSTANTIATE_CLASS(ReflectorGroups)
EIG_INSTANTIATE_CLASS(PanelReflectors)

}  // namespace eig::impl
