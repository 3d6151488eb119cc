#include "tridiag/bulge_chase.hpp"

#include "backend/cpu/vectors.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

template <class T>
BulgeChase<T>::BulgeChase(Arena& arena, const Layout& layout)
    : layout_(layout), progress_(arena.vector<int>(layout.width + 1)) {}

template <class T>
void BulgeChase<T>::chase(Rank& rank, const BandMatrix<T>& band,
                          const std::optional<BlockColumns<T>>& reflectors) const {
  Queue& queue = rank.queue;
  if (reflectors) reflectors->clear(queue);
  for (Index block = 0; block < layout_.blocks(); ++block) {
    const Range sweeps{greater(layout_.columns(block).begin, 1), layout_.columns(block).end};
    if (sweeps.empty()) continue;
    if (layout_.holds(block)) {
      const Hold held = reflectors ? reflectors->hold(block, Access::write) : nullptr;
      fill(queue, progress_, 0);
      queue.run<ChaseSweeps<T>>(band, sweeps,
                                reflectors ? reflectors->part(sweeps.begin, sweeps) : Matrix<T>{}, progress_);
    }
    const Matrix<T> changed = band.diagonals.column_range({sweeps.begin - 1, layout_.n});
    rank.communicator.broadcast(queue, changed.storage(), layout_.holder(block));
    rank.checkpoint(share_of(sweeps.end, layout_.n));
  }
}

namespace {

// e = e H
template <class T>
void reflect_rows(Matrix<T> e, Vector<T> v, T tau, Vector<T> work) {
  std::fill_n(work.data, work.size, T{});
  for (Index c = 0; c < e.columns; ++c) add_multiple(tau * v[c], e.column(c), work);
  for (Index c = 0; c < e.columns; ++c) add_multiple(-conj(v[c]), work, e.column(c));
}

// d = H^H d H = d - v w^H - w v^H, on the lower triangle, with w = tau d v - |tau|^2 (v^H d v) v / 2.
template <class T>
void reflect_both_sides(Matrix<T> d, Vector<T> v, T tau, Vector<T> w) {
  std::fill_n(w.data, w.size, T{});
  for (Index c = 0; c < d.columns; ++c) {
    add_multiple(v[c], d.column(c).from(c), w.from(c));
    w[c] += dot(d.column(c).from(c + 1), v.from(c + 1));
  }
  const Real<T> half = abs2(tau) * real(dot(v, w)) / 2;
  for (Index i = 0; i < w.size; ++i) w[i] = tau * w[i] - half * v[i];
  for (Index c = 0; c < d.columns; ++c) {
    for (Index i = c; i < d.rows; ++i) d(i, c) -= v[i] * conj(w[c]) + w[i] * conj(v[c]);
    d(c, c) = real(d(c, c));
  }
}

}  // namespace

template <class T>
void ChaseSweeps<T>::cpu() const {
  std::array<T, kWidestBand> v_entries{}, work_entries{};
  for (Index sweep = sweeps.begin; sweep < sweeps.end; ++sweep) {
    T tau{};
    for (Index top = sweep; top < band.n(); top += band.width()) {
      const Matrix<T> e = beside(sweep, top);
      const Vector<T> x = e.column(0), v{v_entries.data(), e.rows}, work{work_entries.data(), e.rows};
      if (!(tau == T{})) reflect_rows(e, {v_entries.data(), e.columns}, tau, work);

      const Reflector<T> h = make_reflector(x[0], real(dot(x.from(1), x.from(1))));
      tau = h.tau;
      for (Index i = 0; i < v.size; ++i) {
        v[i] = i == 0 ? T(1) : h.scale * x[i];
        x[i] = i == 0 ? h.beta : 0;
        keep(sweep, top, i, tau, v[i]);
      }
      if (tau == T{}) continue;

      for (Index c = 1; c < e.columns; ++c) add_multiple(-conj(tau) * dot(v, e.column(c)), v, e.column(c));
      reflect_both_sides(band.block(step_rows(top), step_rows(top)), v, tau, work);
    }
  }
}

EIG_INSTANTIATE_CPU(ChaseSweeps)
EIG_INSTANTIATE_CLASS(BulgeChase)

}  // namespace eig::impl
