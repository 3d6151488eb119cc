// The O(n^2) test of F = U diag(weights) U^H. It compares F X, for Gaussian probes X, with the same product
// taken from the slabs as they pass. docs/reference/accuracy.md gives the formula.
#pragma once

#include <span>

#include "checkpoint/archive.hpp"
#include "verify/probing.hpp"

namespace eig::impl {

// All ranks make all calls, in the order below. A test that fails throws on every rank.
template <class T>
class FunctionCertificate {
 public:
  FunctionCertificate(Arena& arena, const Distribution& dist, Index slab_width);

  void start(Queue& queue);
  // Takes a slab and its weights, both on the device, and the same weights on the host.
  void add_slab(Queue& queue, Matrix<T> u, Vector<double> weights, std::span<const double> on_host);
  void finish(Rank& rank, const LowerTriangle<T>& f) const;

  // Describes to a checkpoint the sums over the slabs so far.
  void keep(Archive& archive, const std::string& name);

 private:
  using W = Wide<T>;

  verify::WideTiles<T> tiles_;
  Matrix<W> x_, expected_, found_;
  Matrix<W> products_;
  Vector<double> by_column_;  // The three results of AddNorms, of which the second is the squared lengths.
  verify::ColumnNorms column_norms_;
  double size_ = 0;  // The 2-norm of all weight |u|^2 that this rank has seen.
};

}  // namespace eig::impl
