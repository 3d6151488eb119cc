// From a source to block columns of the lower triangle: finite, and scaled.
#pragma once

#include <optional>

#include "storage/block_columns.hpp"
#include "storage/source.hpp"

namespace eig::impl {

struct ColumnScan {
  double largest;       // Of the finite real and imaginary parts, in magnitude.
  Index first_bad_row;  // The first entry that is not finite, or the number of rows.
};

template <class T>
struct ScanColumns {
  Matrix<T> a;
  Vector<ColumnScan> scans;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

// a *= first * second. One factor could not undo a subnormal scale.
template <class T>
struct Rescale {
  Matrix<T> a;
  Real<T> first, second;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const { a(i, j) = a(i, j) * first * second; }
};

template <class T>
class Loader {
 public:
  Loader(Arena& arena, const Layout& layout, bool upper);

  // Leaves 2^-e A in `a`, with its largest real or imaginary part in [1, 2), and returns e.
  // With `even`, e is even, and that part in [1, 4). All ranks throw not_finite for a NaN or an infinity.
  int load(Rank& rank, const HermitianSource<T>& from, const BlockColumns<T>& a, bool even = false) const;

  // Scales what is in `a` likewise. Returns nothing, on all ranks, if that is not finite.
  std::optional<int> normalize(Rank& rank, const BlockColumns<T>& a) const;

 private:
  Matrix<T> block_row_;  // A block of the upper triangle, before it is turned over.
  Vector<ColumnScan> scans_;
};

}  // namespace eig::impl
