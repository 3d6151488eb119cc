// The O(n^2) test that every solve must pass. docs/reference/accuracy.md gives its formulas and what it
// misses.
#pragma once

#include <span>

#include "checkpoint/archive.hpp"
#include "verify/probing.hpp"

namespace eig::impl {

// All ranks make all calls, in the order below. A test that fails throws check_failed on every rank.
template <class T>
class Certificate {
 public:
  // `slab_width` is the most columns that any rank gives check_slab(); 0 without eigenvectors.
  // The buffers are in use until finish().
  Certificate(Arena& arena, const Distribution& dist, Index slab_width);

  // `a` is loaded, and scaled so that the squares of its norms are well within the range of a double.
  void sample(Rank& rank, const LowerTriangle<T>& a);

  // Takes all n eigenvalues of the scaled matrix.
  void check_spectrum(std::span<const double> all_scaled_values);

  // Starts on a set of eigenvectors. With `strict` they get the full check's limit, with no slack, which
  // suits a result that can still be replaced.
  void start_vectors(Queue& queue, bool strict);

  // Each round calls this once. `x` holds eigenvectors first, first + 1, ... of the spectrum, or is empty.
  void check_slab(Rank& rank, Index first, Matrix<T> x);

  // `selected` are the eigenvectors that the ranks have checked between them.
  void finish(Rank& rank, Range selected);

  // These describe to a checkpoint what sample() has found, and the sums over the slabs so far.
  void keep_samples(Archive& archive);
  void keep_images(Archive& archive) const { archive.sum("images", images_.storage()); }

 private:
  using W = Wide<T>;

  void check_completeness(Rank& rank) const;
  void check_orthogonality(Rank& rank, Range selected) const;

  Index n_, slab_width_;
  double limit_ = verify::probe_limit<T>(n_);
  Matrix<W> probes_;    // [Y X], with Y = A X.
  Matrix<W> products_;  // [U^H Y, U^H X, C], for the columns of one slab.
  Matrix<W> images_;    // [U U^H X, U C], summed over this rank's slabs.
  Matrix<W> gram_, diagonal_;
  Vector<double> slab_values_, distances_;
  verify::ColumnNorms column_norms_;
  verify::WideTiles<T> tiles_;
  std::vector<double> values_;
  double trace_ = 0, frobenius_ = 0, norm_ = 0;
};

}  // namespace eig::impl
