#include "access/load.hpp"

namespace eig::impl {

template <class T>
Loader<T>::Loader(Arena& arena, const Distribution& dist, bool upper)
    : block_row_(arena.matrix<T>(dist.columns(0).size(), upper ? dist.n : 0)),
      profiler_(arena, dist.n, dist.width) {}

template <class T>
Profile Loader<T>::load(Rank& rank, MatrixAccess& from, const LowerTriangle<T>& a, Vector<int> shifts) const {
  Queue& queue = rank.queue;
  const Distribution& dist = a.distribution();
  a.clear(queue);
  profiler_.start(queue);
  // A block's scan is awaited only once the next block has been read, so the host never stops copying.
  Range scanned;
  const auto require_finite = [&] {
    profiler_.require_finite(rank, scanned, from.matrix.name, from.matrix.upper);
  };
  for (Index round = 0; round < ceil_div(dist.blocks(), dist.ranks); ++round) {
    const Index k = dist.nth_held(round), top = dist.columns(k).begin;
    const Hold held = a.hold(k, Access::write);
    const Matrix<T> block = dist.holds(k) ? a.block(k) : Matrix<T>{};
    if (from.matrix.upper) {
      const Matrix<T> stored = block_row_.top_left(block.columns, block.rows);
      from.read(rank, top, top, stored);
      queue.run<Adjoint<T>>(stored, block);
    } else {
      from.read(rank, top, top, block);
    }
    if (round > 0) require_finite();
    queue.run<Mirror<T>>(block.top_left(block.columns, block.columns));
    profiler_.add(queue, block, shifts);
    scanned = dist.columns(k);
    if (from.matrix.is_factor) queue.run<ClearUpper<T>>(block.top_left(block.columns, block.columns));
    rank.progress(1 - std::pow(share_of(dist.n - top, dist.n), 2));
  }
  require_finite();
  return profiler_.finish(rank);
}

template <class T>
Profile Loader<T>::survey(Rank& rank, const LowerTriangle<T>& a) const {
  profiler_.start(rank.queue);
  a.for_each_from(0, Access::read, [&](Range, Matrix<T> block) { profiler_.add(rank.queue, block, {}); });
  return profiler_.finish(rank);
}

EIG_INSTANTIATE_CLASS(Loader)

}  // namespace eig::impl
