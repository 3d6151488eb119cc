#include "storage/load.hpp"

namespace eig::impl {

template <class T>
Loader<T>::Loader(Arena& arena, const Layout& layout, bool upper)
    : block_row_(arena.matrix<T>(layout.columns(0).size(), upper ? layout.n : 0)),
      profiler_(arena, layout.n, layout.width) {}

template <class T>
Profile Loader<T>::load(Rank& rank, const HermitianSource<T>& from, const BlockColumns<T>& a,
                        Vector<int> shifts) const {
  Queue& queue = rank.queue;
  const Layout& layout = a.layout();
  a.clear(queue);
  profiler_.start(queue);
  for (Index round = 0; round < ceil_div(layout.blocks(), layout.ranks); ++round) {
    const Index k = layout.nth_held(round), top = layout.columns(k).begin;
    const Hold held = a.hold(k, Access::write);
    const Matrix<T> block = layout.holds(k) ? a.block(k) : Matrix<T>{};
    if (from.upper) {
      const Matrix<T> stored = block_row_.top_left(block.columns, block.rows);
      from.source.read(rank, top, top, stored);
      queue.run<Adjoint<T>>(stored, block);
    } else {
      from.source.read(rank, top, top, block);
    }
    queue.run<Mirror<T>>(block.top_left(block.columns, block.columns));
    profiler_.add(queue, block, shifts);
    profiler_.require_finite(rank, layout.columns(k), from.name, from.upper);
    rank.checkpoint(1 - std::pow(share_of(layout.n - top, layout.n), 2));
  }
  return profiler_.finish(rank);
}

template <class T>
Profile Loader<T>::survey(Rank& rank, const BlockColumns<T>& a) const {
  profiler_.start(rank.queue);
  a.for_each_from(0, Access::read, [&](Range, Matrix<T> block) { profiler_.add(rank.queue, block, {}); });
  return profiler_.finish(rank);
}

EIG_INSTANTIATE_CLASS(Loader)

}  // namespace eig::impl
