// Eigenvectors of a band matrix by inverse iteration (LAPACK's stein does this for a tridiagonal one).
#pragma once

#include "iteration/operations.hpp"
#include "iteration/spectrum.hpp"

namespace eig::impl {

// Room for some consecutive eigenvectors, and for the rest of a cluster at either end.
template <class W>
struct VectorBuffer {
  static constexpr Index kMargin = IterationLimits::kLargestCluster;

  Matrix<W> all;
  Index first = 0;  // The eigenvector that follows the left margin.

  VectorBuffer(Arena& arena, Index n, Index width) : all(arena.matrix<W>(n, width + 2 * kMargin)) {}

  [[nodiscard]] Index column_of(Index i) const { return i - first + kMargin; }
  [[nodiscard]] Matrix<W> of(Range vectors) const {
    return all.column_range({column_of(vectors.begin), column_of(vectors.end)});
  }
};

// Nothing here is collective. A cluster's vectors get the same bits in any buffer, on any rank.
template <class W>
class InverseIteration {
 public:
  // No call takes more than `most_vectors`, of which `in_flight` are iterated at once.
  InverseIteration(Arena& arena, const BandRows<W>& band, Index segment, Index in_flight, Index most_vectors);

  // Enqueues the first pass for these clusters.
  void start(Queue& queue, const Spectrum& spectrum, const std::vector<Range>& clusters,
             const VectorBuffer<W>& x) const;

  // Makes the vectors of each started cluster orthonormal, and iterates on the poor ones again. Returns the
  // clusters that stay poor. For the others, it fills `found` by the columns of x.
  std::vector<Range> finish(Queue& queue, const Spectrum& spectrum, std::vector<Range> clusters,
                            const VectorBuffer<W>& x, Vector<Measured> found) const;

  // Fills `found` for the vectors in these ranges, however they were made.
  void measure(Queue& queue, const Spectrum& spectrum, const std::vector<Range>& ranges,
               const VectorBuffer<W>& x, Vector<Measured> found) const;

 private:
  using Shift = double (Spectrum::*)(Index) const;
  Vector<Shifted> upload_jobs(Queue& queue, const Spectrum& spectrum, Shift shift,
                              const std::vector<Range>& ranges, const VectorBuffer<W>& x) const;

  BandRows<W> band_;
  Segments segments_;
  Matrix<W> work_;
  Vector<Shifted> jobs_;
  Vector<Range> clusters_;
  Vector<Measured> measured_;
};

}  // namespace eig::impl
