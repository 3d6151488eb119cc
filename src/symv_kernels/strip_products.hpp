// A x for 32 columns of a real type, with one pass over the triangle.
#pragma once

#include "device/queue.hpp"

namespace eig::impl {

// y += what some panels of A, and their transposes, add to A x. A panel is some columns of A from the
// diagonal down. The panels ascend, start on multiples of kColumns, and are at most `edge` wide. Their
// columns start on 128 bytes, and the padding under them is zero. The sums have a fixed order, and are in
// double until they leave a thread.
template <class T>
struct StripProducts {
  static constexpr int kMostPanels = 64, kMostBlocks = 160, kColumns = 32, kStripColumns = 256;
  static constexpr int kStepRows = 128 / sizeof(T);

  struct Panels {
    Matrix<T> list[kMostPanels];
    int count = 0;
  };

  Panels panels;
  Index edge;
  Matrix<T> x, y;
  Vector<T> by_rows, by_columns;  // These take the partial sums of the panels, and of their transposes.
  int spare;                      // So many multiprocessors are left to other kernels.

  // Wider panels have fewer partial sums by rows and more by columns. Both are least near this width.
  static Index edge_for(Index rows) {
    constexpr Index kPanelsWanted = 16, kWidest = 2048;
    Index width = kStripColumns;
    while (width < kWidest && 3 * width * kPanelsWanted < 2 * rows) width *= 2;
    return width;
  }
  static Index by_rows_size(Index panel_rows) { return round_up(panel_rows, kStepRows) * kColumns; }
  static Index by_columns_size(Index width) { return (kMostBlocks + kMostPanels) * width * kColumns; }

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
