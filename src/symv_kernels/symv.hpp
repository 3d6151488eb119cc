// y = A x for the trailing part of a Hermitian matrix in block columns (BLAS's symv and hemv).
#pragma once

#include "storage/block_columns.hpp"

namespace eig::impl {

// The GPU kernel's tile. Each thread reads 16 bytes of a column.
constexpr int kSymvThreads = 256, kSymvColumns = 128;
template <class T>
constexpr int kSymvRows = kSymvThreads * 16 / static_cast<int>(sizeof(T));

// y[first:] = this rank's part of A[first:, first:] x[first:]; the ranks' parts sum to the product.
// Only the lower triangle is used, and entries of x and y before `first` are not touched.
template <class T>
struct Symv {
  Layout layout;
  Vector<Matrix<T>> blocks;  // This rank's block columns, listed in device memory.
  Index first;
  Vector<T> x, y;
  Matrix<T> by_row, by_column;  // The tiles' partial sums.

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

template <class T>
class VectorProduct {
 public:
  VectorProduct(Arena& arena, const Layout& layout)
      : layout_(layout),
        blocks_(arena.vector<Matrix<T>>(layout.held())),
        by_row_(arena.matrix<T>(layout.n, layout.held() * ceil_div(layout.width, kSymvColumns))),
        by_column_(arena.matrix<T>(layout.held() * layout.width, ceil_div(layout.n, kSymvRows<T>))) {}

  // Names the matrix of the products that follow.
  void attach(Queue& queue, const std::vector<Matrix<T>>& held_blocks) const {
    for (const Matrix<T>& block : held_blocks) queue.admit(block);
    queue.upload(held_blocks, blocks_);
  }

  void multiply(Queue& queue, Index first, Vector<T> x, Vector<T> y) const {
    queue.run<Symv<T>>(layout_, blocks_, first, x, y, by_row_, by_column_);
  }

 private:
  Layout layout_;
  Vector<Matrix<T>> blocks_;
  Matrix<T> by_row_, by_column_;
};

}  // namespace eig::impl
