// The many-column form of symv (BLAS's symm and hemm).
#pragma once

#include "storage/lower_triangle.hpp"
#include "symv_kernels/hemm_kernel.hpp"

namespace eig::impl {

// y += what some panels of A, and their transposes, add to A x. A panel is some columns of A from the
// diagonal down. They ascend, start on multiples of kColumns, and are at most `edge` wide. On the GPU x has
// kColumns columns, all columns start on 16 bytes, and the counters are zero.
struct PanelProducts {
  static constexpr int kMostPanels = 64, kColumns = 64, kTileRows = 128, kStripRows = 32;

  struct Panels {
    Matrix<float> list[kMostPanels];
    int count = 0;
  };

  Panels panels;
  Index edge;  // It is a multiple of kTileRows.
  Matrix<float> x, y;
  Vector<int> counters;

  static Index counters_for(Index rows) { return ceil_div(rows, kStripRows) + 1; }

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

template <class T>
class Hemm {
 public:
  // With a kernel of our own, x has that kernel's number of columns, and every part starts on a multiple of
  // that.
  Hemm(Arena& arena, Index n, HemmKernel kernel);

  // y += this rank's part of A[first:, first:] x. The rows of x and y start at `first`.
  void add(Queue& queue, const LowerTriangle<T>& a, Index first, Matrix<T> x, Matrix<T> y) const;

  // y += what some parts and their adjoints add to A x. Each is some columns of A from the diagonal down, and
  // they ascend. It touches no row of y above the first part, and leaves `spare` multiprocessors within reach
  // of other kernels.
  void add(Queue& queue, const std::vector<Matrix<T>>& parts, Matrix<T> x, Matrix<T> y, int spare = 0) const;

 private:
  HemmKernel kernel_;
  Vector<int> counters_;
  Vector<T> by_rows_, by_columns_;
};

}  // namespace eig::impl
