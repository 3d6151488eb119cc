#include "tridiag/bulge_chase.hpp"

#include <algorithm>

#include "device/cpu/dispatch.hpp"
#include "device/cpu/vectors.hpp"
#include "host/workers.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

template <class T>
BulgeChase<T>::BulgeChase(Arena& arena, const Distribution& dist, Index bandwidth)
    : dist_(dist),
      progress_(arena.vector<int>(ChaseSweeps<T>::progress_size(
          dist.n, bandwidth, lesser(dist.width * greater(dist.ranks - 1, 1), dist.n)))) {}

template <class T>
void BulgeChase<T>::chase(Rank& rank, const BandMatrix<T>& band, bool in_full,
                          const std::function<void(Index block)>& run_own) const {
  const Index step = in_full ? dist_.ranks : 1;
  for (Index first = 0; first < dist_.blocks(); first += step) {
    const Index block = in_full ? first + dist_.rank : first;
    // The others' sweeps go in one launch, because the card is partly idle at the start and the end of each.
    const auto run_others = [&](Index begin, Index end) {
      run_columns(rank.queue, band, {begin * dist_.width, lesser(end * dist_.width, dist_.n)}, {});
    };
    run_others(first, block);
    if (dist_.holds(block)) run_own(block);
    run_others(block + 1, first + step);
    if (!in_full) rank.communicator.broadcast(rank.queue, part_for(band, dist_, block), dist_.holder(block));
    rank.progress(share_of(lesser((first + step) * dist_.width, dist_.n), dist_.n));
  }
}

template <class T>
void BulgeChase<T>::run_sweeps(Queue& queue, const BandMatrix<T>& band, Index block,
                               Matrix<T> reflectors) const {
  run_columns(queue, band, dist_.columns(block), reflectors);
}

template <class T>
void BulgeChase<T>::run_columns(Queue& queue, const BandMatrix<T>& band, Range columns,
                                Matrix<T> reflectors) const {
  const Range sweeps{greater(columns.begin, 1), columns.end};
  if (sweeps.empty()) return;
  const Index skipped = sweeps.begin - columns.begin;
  if (!reflectors.empty())
    reflectors = reflectors.block({skipped, reflectors.rows}, {skipped, reflectors.columns});
  fill(queue, progress_, 0);
  queue.run<ChaseSweeps<T>>(band, sweeps, reflectors, progress_);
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

// `tau` and `carried` bring in the sweep's last reflector, and take out this step's.
template <class T>
void chase_step(const ChaseSweeps<T>& op, Index sweep, Index top, T& tau, Vector<T> carried) {
  std::array<T, kWidestBand> work_entries;
  const Matrix<T> e = op.beside(sweep, top);
  const Vector<T> x = e.column(0), v = carried.first(e.rows), work{work_entries.data(), e.rows};
  if (!(tau == T{})) reflect_rows(e, carried.first(e.columns), tau, work);

  const Reflector<T> h = make_reflector(x[0], real(dot(x.from(1), x.from(1))));
  tau = h.tau;
  for (Index i = 0; i < v.size; ++i) {
    v[i] = i == 0 ? T(1) : h.scale * x[i];
    x[i] = i == 0 ? h.beta : 0;
    op.keep(sweep, top, i, h.tau, v[i]);
  }
  if (h.tau == T{}) return;

  for (Index c = 1; c < e.columns; ++c) add_multiple(-conj(h.tau) * dot(v, e.column(c)), v, e.column(c));
  reflect_both_sides(op.band.block(op.step_rows(top), op.step_rows(top)), v, h.tau, work);
}

// More sweeps in a task move less of the band between cores, and leave fewer tasks that can run at once.
constexpr Index kLeastSweepsInTask = 4, kMostSweepsInTask = 16;
constexpr Index kCarriedEntries = kLeastSweepsInTask * kWidestBand;  // The entries of a task's reflectors.

}  // namespace

// A step needs the next step of the sweep before. So a task runs its sweeps in waves, each sweep one step
// behind the one before, and follows the task before it. A task counts its waves in its first sweep's
// counter.
template <class T>
void ChaseSweeps<T>::cpu() const {
  const Index b = band.width(), work = 4 * sweeps.size() * (band.n() - sweeps.begin) * b;
  const Index steps = (band.n() - sweeps.begin) / b;
  const Index in_task = std::clamp(lesser(steps / Workers::count() / 2, kCarriedEntries / b),
                                   kLeastSweepsInTask, kMostSweepsInTask);
  parallel_for(ceil_div(sweeps.size(), in_task), work, [&](Index task) {
    const Range own = sweeps.piece(task, in_task);
    const auto waves_of = [&](Index k) { return std::atomic_ref(progress[k * in_task]); };
    std::array<T, kMostSweepsInTask> taus{};
    std::array<T, kCarriedEntries> entries;
    const Matrix<T> carried{entries.data(), b, in_task, b};
    for (int wave = 0; wave < ceil_div(band.n() - own.begin, b) + own.size() - 1; ++wave) {
      while (task > 0 && waves_of(task - 1).load(std::memory_order_acquire) <= wave + in_task)
        std::this_thread::yield();
      for (Index k = 0; k < lesser(own.size(), wave + 1); ++k) {
        const Index sweep = own.begin + k, top = sweep + (wave - k) * b;
        if (top < band.n())
          vectorized([&](auto) {
            chase_step(*this, sweep, top, taus[static_cast<std::size_t>(k)], carried.column(k));
          });
      }
      waves_of(task).store(wave + 1, std::memory_order_release);
    }
    waves_of(task).store(std::numeric_limits<int>::max(), std::memory_order_release);
  });
}

EIG_INSTANTIATE_CPU(ChaseSweeps)
EIG_INSTANTIATE_CLASS(BulgeChase)

}  // namespace eig::impl
