#include "iteration/apply_inverse.hpp"

#include <algorithm>
#include <array>

#include "device/cpu/dispatch.hpp"
#include "device/cpu/vectors.hpp"
#include "host/workers.hpp"

namespace eig::impl {

namespace {

constexpr Index kB = kIterationBand, kLive = 2 * kB;

// Before step j the window holds rows j to j + 31 of columns j to j + 63. The step takes in row j + 32,
// clears column j under the diagonal, and gives off row j.
template <class W>
class WindowSolver {
 public:
  WindowSolver(const BandRows<W>& band, double shift, Vector<W> x) : band_(band), shift_(shift), x_(x) {}

  void restart() {
    for (Index i = 0; i < kB; ++i) {
      for (Index c = 0; c < kLive; ++c) row(i)[c] = band_.rows(c, i);
      row(i)[i] -= shift_;
    }
  }
  void save(W* to) {
    for (Index i = 0; i < kB; ++i) std::copy_n(row(i).data, kLive, to + i * kLive);
  }
  void restore(const W* from) {
    for (Index i = 0; i < kB; ++i) std::copy_n(from + i * kLive, kLive, row(i).data);
  }

  // With `solves`, x becomes D^-2 U^-H x on these rows.
  void factor(Range blocks, bool solves, W* kept) {
    std::array<W, kLive> unkept;
    for (Index j = blocks.begin * kB; j < lesser(blocks.end * kB, x_.size); ++j) {
      const Vector<W> u{kept != nullptr ? kept + (j - blocks.begin * kB) * kLive : unkept.data(), kLive};
      const double inverse = step(j, u);
      if (!solves) continue;
      const W known = x_[j];
      for (Index c = 0; c < lesser(kLive, x_.size - j - 1); ++c) x_[j + 1 + c] -= conj(u[c]) * known;
      x_[j] = known * (inverse * inverse);
    }
  }

  void substitute_back(Range blocks, const W* kept) {
    for (Index j = lesser(blocks.end * kB, x_.size) - 1; j >= blocks.begin * kB; --j) {
      const W* const u = kept + (j - blocks.begin * kB) * kLive;
      W sum{};
      for (Index c = lesser(kLive, x_.size - j - 1) - 1; c >= 0; --c) sum += u[c] * x_[j + 1 + c];
      x_[j] -= sum;
    }
  }

 private:
  // Entry kLive of a row is that of the entering column, which is zero in all but the entering row.
  Vector<W> row(Index i) { return {window_[static_cast<std::size_t>(i)].data(), kLive + 1}; }

  // Fills u with row j of U, and returns 1 / D(j, j).
  double step(Index j, Vector<W> u) {
    const W* const slots = band_.rows.at(0, j + kB);
    std::rotate_copy(slots, slots + j % kLive, slots + kLive, row(kB).data);
    row(kB)[0] = band_.rows(BandRows<W>::kNextFirst, j + kB - 1);
    row(kB)[kLive] = slots[BandRows<W>::kLast];
    row(kB)[kB] -= shift_;
    std::array<W, kB + 1> v;
    double square = 0;
    for (std::size_t i = 0; i < v.size(); ++i) square += abs2(v[i] = window_[i][0]);

    // The reflector is I + scale v v^H.
    constexpr double kLeast = ApplyInverse<W>::kLeastPivot;
    const bool vanishes = square < kLeast * kLeast;
    const double pivot = vanishes ? kLeast : -std::copysign(std::sqrt(square), real(v[0]));
    v[0] -= pivot;
    const W scale = vanishes ? W{} : reciprocal(v[0]) / pivot;

    std::array<W, kLive> w{};
    for (std::size_t i = 0; i < v.size(); ++i) {
      for (std::size_t c = 0; c < w.size(); ++c) w[c] += conj(v[i]) * window_[i][c + 1];
    }
    for (W& entry : w) entry = scale * entry;
    for (std::size_t c = 0; c < w.size(); ++c) u.data[c] = (window_[0][c + 1] + v[0] * w[c]) * (1 / pivot);
    for (std::size_t i = 1; i < v.size(); ++i) {
      for (std::size_t c = 0; c < w.size(); ++c) window_[i - 1][c] = window_[i][c + 1] + v[i] * w[c];
    }
    return 1 / pivot;
  }

  const BandRows<W>& band_;
  double shift_;
  Vector<W> x_;
  std::array<std::array<W, kLive + 1>, kB + 1> window_{};
};

}  // namespace

template <class W>
void ApplyInverse<W>::cpu() const {
  const Index at_once = lesser(work.columns, jobs.size);
  parallel_for(at_once, jobs.size * band.n() * Segments::kBlockSize, [&](Index own) {
    for (Index k = own; k < jobs.size; k += at_once) {
      vectorized<64>([&](auto) {
        WindowSolver<W> solver(band, jobs[k].shift, x.column(jobs[k].column));
        visit_segments(solver, work.at(0, own));
      });
    }
  });
}

EIG_CPU_FOR(ApplyInverse, double)
EIG_CPU_FOR(ApplyInverse, Complex128)

}  // namespace eig::impl
