#include "tridiag/band_reduction.hpp"

namespace eig::impl {

template <class T>
BandReduction<T>::BandReduction(Arena& arena, const Distribution& dist, Index bandwidth,
                                Index deferred_columns, HemmKernel kernel, SplitShape split)
    : bandwidth_(bandwidth),
      pending_(arena, dist.n, bandwidth, deferred_columns, split),
      product_(arena, dist.n, kernel),
      qr_(arena, bandwidth),
      message_(arena.vector<T>(padded<T>(dist.n) * bandwidth)),
      u_(arena.vector<T>(message_.size)),
      w_(arena.vector<T>(message_.size)),
      inner_(arena.matrix<T>(bandwidth, bandwidth)) {}

template <class T>
void BandReduction<T>::reduce(Rank& rank, const LowerTriangle<T>& a, Vector<T> taus) {
  Queue& queue = rank.queue;
  const Distribution& dist = a.distribution();
  const Index n = dist.n, b = bandwidth_;
  expect(dist.width % b == 0, "no panel straddles two block columns");
  fill(queue, message_, T{});  // Its padding is broadcast too.
  for (Index left = 0; left < n; left += b) {
    const Range columns{left, lesser(left + b, n)};
    const Index block = dist.block_of(left);
    const Hold held = a.hold(block, Access::write);
    if (dist.holds(block)) pending_.apply(queue, columns, a.part(left, columns));
    if (columns.end == n) break;

    const Matrix<T> message = message_.as_matrix(n - left, b, padded<T>(n - left));
    const Matrix<T> t = message.top_left(b, b), v = message.rows_from(b);
    if (dist.holds(block)) qr_.factor(queue, a.part(columns.end, columns), v, t, taus.slice(columns));
    rank.communicator.broadcast(queue, message.storage(), dist.holder(block));

    add_update(rank, a, columns.end, v, t);
    if (pending_.full() && !a.is_out_of_core()) pending_.flush(queue, a, columns.end);
    rank.progress(1 - std::pow(share_of(n - left, n), 3));
  }
}

// With Q = I - V T V^H and U = V T:  Q^H A Q = A - V W^H - W V^H,  W = A U - V (U^H A U) / 2.
template <class T>
void BandReduction<T>::add_update(Rank& rank, const LowerTriangle<T>& a, Index first, Matrix<T> v,
                                  Matrix<T> t) {
  Queue& queue = rank.queue;
  const Matrix<T> u = u_.as_matrix(v.rows, v.columns, padded<T>(v.rows));
  const Matrix<T> w = w_.as_matrix(v.rows, v.columns, padded<T>(v.rows));
  gemm(queue, 1, v, t, 0, u);

  fill(queue, w.storage(), T{});
  if (pending_.full()) {
    // Out of core, the update has waited for this pass over the triangle.
    pending_.flush(queue, a, first, [&](Matrix<T> part) { product_.add(queue, {part}, u, w); });
  } else {
    product_.add(queue, a, first, u, w);
  }
  pending_.correct(rank, first, u, w);
  rank.communicator.all_reduce(queue, w.storage());

  gemm(queue, 1, adjoint(u), w, 0, inner_);
  gemm(queue, -0.5, v, inner_, 1, w);
  queue.run<StoreUpdate<T>>(v, w, pending_.add(first));
}

EIG_INSTANTIATE_CLASS(BandReduction)

}  // namespace eig::impl
