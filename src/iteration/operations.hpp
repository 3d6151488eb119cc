// The small operations around the inverse iteration. Each gives a vector the same bits wherever it lies in a
// slab, which lets another slab make the same vector again.
#pragma once

#include "core/random.hpp"
#include "iteration/apply_inverse.hpp"

namespace eig::impl {

// Each job's vector becomes random, with its eigenvalue's index as the seed.
template <class W>
struct FillStart {
  static constexpr std::uint64_t kSeed = 0x49;
  Vector<Shifted> jobs;
  Matrix<W> x;

  [[nodiscard]] Extent extent() const { return {x.rows, jobs.size}; }
  EIG_HD void operator()(Index i, Index k) const {
    const std::uint64_t bits = random_bits(kSeed, i, jobs[k].index);
    x(i, jobs[k].column) = from_parts<W>(uniform(bits) - 0.5, kIsComplex<W> ? uniform(mix(bits)) - 0.5 : 0);
  }
};

// Makes each cluster's columns orthonormal, by modified Gram-Schmidt twice. A column that is in the span of
// those before it becomes NaN.
template <class W>
struct Orthonormalize {
  Vector<Range> clusters;
  Matrix<W> x;

  void cpu() const;
  void gpu(const Gpu& gpu) const;

  // dot(a, b) is a^H b, and update(a, f, b, g) sets b = f a + g b.
  template <class Dot, class Update>
  EIG_HD void treat(Range cluster, Dot dot, Update update) const {
    for (Index j = cluster.begin; j < cluster.end; ++j) {
      const Vector<W> own = x.column(j);
      for (int pass = 0; pass < (j == cluster.begin ? 1 : 2); ++pass) {
        for (Index p = cluster.begin; p < j; ++p) update(x.column(p), -dot(x.column(p), own), own, 1.0);
        const double length = std::sqrt(real(dot(own, own)));
        update(own, W{}, own, std::isinf(length) || (pass > 0 && length < 0.5) ? NAN : 1 / length);
      }
    }
  }
};

// What a unit vector x says of its eigenvalue.
struct Measured {
  double value;     // The Rayleigh quotient x^H B x.
  double residual;  // |B x - value x|.
};

// Measures each job's vector, whose shift must be near its eigenvalue.
template <class W>
struct MeasureVectors {
  BandRows<W> band;
  Vector<Shifted> jobs;
  Matrix<W> x;
  Vector<Measured> found;

  void cpu() const;
  void gpu(const Gpu& gpu) const;

  // With y = B x - shift x, `along` is x^H y and `square` is y^H y.
  EIG_HD void record(Index k, double along, double square) const {
    const double across = square - along * along;
    found[k] = {jobs[k].shift + along, across < 0 ? 0 : std::sqrt(across)};
  }
};

// Swaps column k with column places[k], for k in ascending order or, with `undo`, in descending order. For
// ascending places that brings those columns to the front.
template <class W>
struct SwapColumns {
  Matrix<W> x;
  Vector<Index> places;
  bool undo;

  [[nodiscard]] Extent extent() const { return {x.rows, 1}; }
  EIG_HD void operator()(Index i, Index /*j*/) const {
    for (Index step = 0; step < places.size; ++step) {
      const Index k = undo ? places.size - 1 - step : step;
      const W front = x(i, k);
      x(i, k) = x(i, places[k]);
      x(i, places[k]) = front;
    }
  }
};

// Clears the diagonal of a, and all under it.
template <class W>
struct KeepStrictUpper {
  Matrix<W> a;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    if (i >= j) a(i, j) = W{};
  }
};

}  // namespace eig::impl
