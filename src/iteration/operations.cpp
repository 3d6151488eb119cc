#include "iteration/operations.hpp"

#include <array>

#include "device/cpu/dispatch.hpp"
#include "device/cpu/vectors.hpp"
#include "host/workers.hpp"

namespace eig::impl {

template <class W>
void Orthonormalize<W>::cpu() const {
  const auto update = [](Vector<W> a, W of_a, Vector<W> b, double of_b) {
    for (Index i = 0; i < b.size; ++i) b[i] = of_a * a[i] + of_b * b[i];
  };
  parallel_for(clusters.size, 4 * clusters.size * x.rows,
               [&](Index k) { treat(clusters[k], dot<W>, update); });
}

template <class W>
void MeasureVectors<W>::cpu() const {
  constexpr Index kRows = 512;
  const Index n = band.n();
  parallel_for(jobs.size, 2 * jobs.size * n * kIterationBand, [&](Index job) {
    const Vector<W> own = x.column(jobs[job].column);
    double along = 0, square = 0;
    vectorized([&](auto) {
      std::array<W, kRows> buffer;
      for (Index top = 0; top < n; top += kRows) {
        const Index end = lesser(top + kRows, n);
        const Vector<W> y{buffer.data(), end - top};
        for (Index i = top; i < end; ++i)
          y[i - top] = (real(band.diagonals(i, 0)) - jobs[job].shift) * own[i];
        for (Index k = 1; k <= kIterationBand; ++k) {
          for (Index i = greater(top, k); i < end; ++i) y[i - top] += band.diagonals(i - k, k) * own[i - k];
          for (Index i = top; i < lesser(end, n - k); ++i)
            y[i - top] += conj(band.diagonals(i, k)) * own[i + k];
        }
        along += real(dot(own.slice({top, end}), y));
        square += real(dot(y, y));
      }
    });
    record(job, along, square);
  });
}

EIG_CPU_FOR(Orthonormalize, double)
EIG_CPU_FOR(Orthonormalize, Complex128)
EIG_CPU_FOR(MeasureVectors, double)
EIG_CPU_FOR(MeasureVectors, Complex128)

}  // namespace eig::impl
