// What one pass over a Hermitian matrix tells of it: the size of each row, and where its zeros begin.
//
// Sizes are binary exponents, those of the larger of an entry's real and imaginary part. So a matrix can be
// measured in other units, with entry (i, j) multiplied by 2^(shifts[i] + shifts[j]), and nothing overflows.
#pragma once

#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// This stands for the exponent of zero.
constexpr int kNoExponent = -(1 << 20);

struct ColumnScan {
  double diagonal;      // The diagonal entry, as it is stored.
  Index exponent;       // The exponent of the largest finite entry.
  Index first_bad_row;  // The first entry that is not finite, or n.
  Index last_row;       // The last entry that is not zero, or -1.
};

// Scans the columns of `block`, which starts at (top, top) and reaches the last row. It also raises each
// entry of `row_exponents` to the largest in that row of the block.
template <class T>
struct ScanColumns {
  Matrix<T> block;
  Index top;
  Vector<int> shifts;  // It may be empty.
  Vector<ColumnScan> scans;
  Vector<int> row_exponents;

  [[nodiscard]] EIG_HD ColumnScan empty_scan(Index j) const {
    return {real(block(j, j)), kNoExponent, top + block.rows, -1};
  }
  // Adds an entry to its column's scan, and returns its exponent.
  EIG_HD int add(Index i, Index j, ColumnScan& scan) const {
    const Real<T> re = std::fabs(real(block(i, j))), im = std::fabs(imag(block(i, j)));
    if (!std::isfinite(re) || !std::isfinite(im)) {
      scan.first_bad_row = lesser(scan.first_bad_row, top + i);
      return kNoExponent;
    }
    if (re == 0 && im == 0) return kNoExponent;
    const int exponent =
        std::ilogb(re < im ? im : re) + (shifts.size > 0 ? shifts[top + i] + shifts[top + j] : 0);
    scan.exponent = greater(scan.exponent, exponent);
    scan.last_row = greater(scan.last_row, top + i);
    return exponent;
  }
  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

// a(i, j) *= 2^(exponent + row_shifts[i] + column_shifts[j]). Empty shifts count as zeros.
template <class T>
struct Rescale {
  Matrix<T> a;
  int exponent;
  Vector<int> row_shifts = {}, column_shifts = {};

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    a(i, j) = times_power_of_two(a(i, j), exponent + (row_shifts.size > 0 ? row_shifts[i] : 0) +
                                              (column_shifts.size > 0 ? column_shifts[j] : 0));
  }
};

// Multiplies entry (i, j) of a Hermitian matrix by 2^(exponent + shifts[i] + shifts[j]), in a block that
// starts at (top, top).
template <class T>
void rescale_block(Queue& queue, Matrix<T> block, Index top, int exponent, Vector<int> shifts) {
  if (shifts.size > 0) shifts = shifts.from(top);
  if (exponent != 0 || shifts.size > 0) queue.run<Rescale<T>>(block, exponent, shifts, shifts);
}

// A profile is the same on all ranks.
struct Profile {
  std::vector<ColumnScan>
      columns;                 // Each exponent is that of the whole column, on both sides of the diagonal.
  int exponent = kNoExponent;  // The exponent of the largest entry.
  bool is_finite = true;

  [[nodiscard]] std::vector<double> diagonal() const {
    std::vector<double> entries;
    entries.reserve(columns.size());
    for (const ColumnScan& column : columns) entries.push_back(column.diagonal);
    return entries;
  }
};

// Ranks scan their block columns, which are `width` wide, in any order, and then combine what they found.
class Profiler {
 public:
  Profiler(Arena& arena, Index n, Index width)
      : n_(n), width_(width), scans_(arena.vector<ColumnScan>(n)), row_exponents_(arena.vector<int>(n)) {}

  void start(Queue& queue) const { fill(queue, row_exponents_, kNoExponent); }

  // `block` starts on the diagonal, has both triangles of its diagonal block, and may be empty.
  template <class T>
  void add(Queue& queue, Matrix<T> block, Vector<int> shifts) const {
    if (!block.empty()) queue.run<ScanColumns<T>>(block, n_ - block.rows, shifts, scans_, row_exponents_);
  }

  // All ranks call this, each with some columns that it has added. All throw not_finite if any of those has a
  // NaN or an infinity.
  void require_finite(Rank& rank, Range columns, const char* name, bool upper) const;

  // Combines the ranks' scans. All ranks call this.
  [[nodiscard]] Profile finish(Rank& rank) const;

 private:
  Index n_, width_;
  Vector<ColumnScan> scans_;
  Vector<int> row_exponents_;
};

}  // namespace eig::impl
