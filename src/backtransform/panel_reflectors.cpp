#include "backtransform/panel_reflectors.hpp"

#include "backtransform/invert_upper.hpp"

namespace eig::impl {

namespace {
// A group starts on a multiple of this many rows, with zeros if need be, which keeps the products aligned.
constexpr Index kRowAlignment = 16;
}  // namespace

template <class T>
ReflectorGroups<T>::ReflectorGroups(Arena& arena, const Distribution& dist, Index bandwidth,
                                    Index group_width)
    : dist_(dist), square_(arena.matrix<T>(group_width, group_width)) {
  const Matrix<T> shared = spans_blocks() ? arena.matrix<T>(group_width, group_width) : square_;
  const Index stretch = greater(dist.width, group_width);
  for (Index start = 0; start < dist.n; start += stretch) {
    const Index block = dist.block_of(start), end = lesser(start + stretch, dist.n - bandwidth);
    for (Index left = start; left < end; left += group_width) {
      const Range columns{left, lesser(left + group_width, end)};
      const Matrix<T> t =
          dist.holds(block) && !spans_blocks() ? arena.matrix<T>(group_width, columns.size()) : shared;
      groups_.push_back({block, left + bandwidth / kRowAlignment * kRowAlignment, columns,
                         t.top_left(columns.size(), columns.size())});
    }
  }
}

// T^-1 is the strict upper triangle of V^H V, with 1 / tau on the diagonal.
template <class T>
void ReflectorGroups<T>::form(Queue& queue, const LowerTriangle<T>& v, Vector<T> taus) const {
  for (const Group& group : groups_) {
    if (spans_blocks() || !dist_.holds(group.block)) continue;
    const Hold held = v.hold(group.block, Access::read, Order::ascending);
    const Matrix<T> part = v.part(group.first_row, group.columns);
    const Matrix<T> inverse = square_.top_left(part.columns, part.columns);
    gemm(queue, 1, adjoint(part), part, 0, inverse);
    queue.run<SetInverseTaus<T>>(inverse, taus.slice(group.columns));
    invert_upper(queue, inverse, group.t);
  }
}

// Each rank sums V^H V over some of the rows, and gives the diagonal of its own columns.
template <class T>
void ReflectorGroups<T>::share(Rank& rank, Index k, Matrix<T> v, Vector<T> taus) const {
  Queue& queue = rank.queue;
  const Group& group = (*this)[k];
  if (!spans_blocks())
    return rank.communicator.broadcast(queue, group.t.storage(), dist_.holder(group.block));
  const Matrix<T> inverse = square_.top_left(v.columns, v.columns);
  const Matrix<T> rows = v.row_range(Range{0, v.rows}.share(rank.index, rank.count));
  fill(queue, inverse.storage(), T{});
  gemm(queue, 1, adjoint(rows), rows, 0, inverse);
  fill(queue, Matrix<T>{inverse.data, 1, inverse.columns, inverse.ld + 1, inverse.owner}, T{});
  for (Index block = group.block; block * dist_.width < group.columns.end; ++block) {
    const Range columns{block * dist_.width, lesser((block + 1) * dist_.width, group.columns.end)};
    const Range within = columns.shifted(-group.columns.begin);
    if (dist_.holds(block)) queue.run<SetInverseTaus<T>>(inverse.block(within, within), taus.slice(columns));
  }
  rank.communicator.all_reduce(queue, inverse.storage());
  invert_upper(queue, inverse, group.t);
}

template <class T>
PanelReflectors<T>::PanelReflectors(Arena& arena, const Distribution& dist, Index group_width,
                                    Index slab_width, SplitShape split)
    : broadcast_(arena, dist, group_width),
      first_product_(arena.matrix<T>(group_width, slab_width)),
      second_product_(arena.matrix<T>(group_width, slab_width)),
      products_(arena, split) {}

template <class T>
void PanelReflectors<T>::apply(Rank& rank, const LowerTriangle<T>& v, Vector<T> taus,
                               const ReflectorGroups<T>& groups, Matrix<T> x) const {
  Queue& queue = rank.queue;
  const Distribution& dist = v.distribution();
  const auto piece = [&](Index k) {
    return typename ColumnBroadcast<T>::Piece{groups[k].first_row, groups[k].columns};
  };
  const auto before = [&](Index k, Matrix<T> part) {
    rank.progress(std::pow(share_of(dist.n - groups[k].columns.end, dist.n), 2));
    groups.share(rank, k, part, taus);
  };
  const auto use = [&](Index k, Matrix<T> part) {
    // x -= V T V^H x
    const Matrix<T> rows = x.rows_from(groups[k].first_row);
    const Matrix<T> first = first_product_.top_left(part.columns, x.columns);
    products_.multiply(queue, 1, adjoint(part), rows, 0, first);
    // T goes with the smaller of its neighbours.
    if (padded<T>(part.rows) < x.columns) {
      const Matrix<T> second =
          second_product_.storage().as_matrix(part.rows, part.columns, padded<T>(part.rows));
      products_.multiply(queue, 1, part, groups[k].t, 0, second);
      products_.multiply(queue, -1, second, first, 1, rows);
    } else {
      const Matrix<T> second = second_product_.top_left(part.columns, x.columns);
      products_.multiply(queue, 1, groups[k].t, first, 0, second);
      products_.multiply(queue, -1, part, second, 1, rows);
    }
  };
  broadcast_.show(rank, v, {groups.size(), piece, before, use});
}

EIG_INSTANTIATE_CLASS(ReflectorGroups)
EIG_INSTANTIATE_CLASS(PanelReflectors)

}  // namespace eig::impl
