// The O(n^2) test of what a generalized problem adds to a solve: B = L L^H, the standard form C, and the way
// from its eigenvectors y to u. Certificate tests the solve of C. docs/reference/accuracy.md gives the
// formulas.
#pragma once

#include <span>

#include "checkpoint/archive.hpp"
#include "eig/matrix.hpp"
#include "generalized/dropped_panels.hpp"
#include "storage/lower_triangle.hpp"
#include "verify/probing.hpp"

namespace eig::impl {

// All ranks make all calls, in the order below. A test that fails throws check_failed on every rank.
template <class T>
class GeneralizedCertificate {
 public:
  GeneralizedCertificate(Arena& arena, const Distribution& dist, Form form, Index slab_width);

  // `b` is B or its factor, loaded and scaled. With `dropped`, the probes stay within the basis that is kept,
  // so that the deflation is tested too.
  void sample_metric(Rank& rank, const LowerTriangle<T>& b, bool is_factor = false,
                     const DroppedPanels<T>* dropped = nullptr);

  // `a` is loaded and scaled. Row i of an eigenvector as it is delivered, times 2^u_shifts[i], is in its
  // units.
  void sample(Rank& rank, const LowerTriangle<T>& a, const LowerTriangle<T>& b, Vector<int> u_shifts,
              const DroppedPanels<T>* dropped = nullptr);

  // Takes the factor, and tests it unless it was given.
  void check_factor(Rank& rank, const LowerTriangle<T>& l);

  // `c` is 2^-exponent C.
  void sample_reduced(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& c, int exponent);

  // Describes to a checkpoint what the calls above have found.
  void keep_samples(Archive& archive);

  // Takes all n eigenvalues of `c`.
  void check_spectrum(std::span<const double> values);

  // In each round these take three states of one slab: y; then u in the units of `a` and `b`, whose lengths
  // the errors are measured against; and then u as it is delivered, which starts with eigenvector `first`.
  void sample_slab(Queue& queue, Matrix<T> y) const;
  void measure_slab(Queue& queue, Matrix<T> u) const;
  void check_slab(Rank& rank, Index first, Matrix<T> u) const;

 private:
  using W = Wide<T>;
  // How block columns are read: as a Hermitian matrix, as a lower triangular one, or as the adjoint of that.
  enum class Reading { hermitian, lower, adjoint };

  void multiply(Rank& rank, const LowerTriangle<T>& m, Reading reading, Matrix<W> x, Matrix<W> y) const;
  void multiply_by_metric(Rank& rank, const LowerTriangle<T>& b, Matrix<W> x, Matrix<W> y) const;
  void project(Rank& rank, const DroppedPanels<T>& dropped, bool take_adjoint, Matrix<W> x) const;
  double distance(Rank& rank, Matrix<W> spent, Matrix<W> kept) const;
  [[nodiscard]] Matrix<W> take_probes(Arena& arena, Index groups) const;

  Index n_;
  Form form_;
  bool is_factored_ = false;
  verify::WideTiles<T> tiles_;
  // X is a matrix of Gaussian probes.
  Matrix<W> sides_;        // [Y Z], such that a true pair has u^H Y = lambda u^H Z.
  Matrix<W> of_b_, of_a_;  // B X, and A X or B A B X. They should be L H and L C H.
  Matrix<W> of_l_;         // H = L^H X.
  Matrix<W> x_, spare_;
  Matrix<W> products_;        // [U^H Y, U^H Z, y^H H], for the columns of one slab.
  Vector<double> by_column_;  // Several vectors as long as a slab is wide.
  Vector<int> u_shifts_;
  verify::ColumnNorms column_norms_;
  std::vector<double> values_;
  double norm_a_ = 0, norm_b_ = 0;
  double value_unit_ = 1;
  double reduction_error_ = 0;
  double size_ = 0;  // What errors in L C L^H are measured against.
};

}  // namespace eig::impl
