// y = A x for the trailing part of a Hermitian matrix in block columns (BLAS's symv and hemv).
#pragma once

#include "storage/lower_triangle.hpp"

namespace eig::impl {

// The GPU kernel's tile. Each thread reads 16 bytes of a column.
constexpr int kSymvThreads = 256, kSymvColumns = 128;
template <class T>
constexpr int kSymvRows = kSymvThreads * 16 / static_cast<int>(sizeof(T));

// y[first:] = this rank's part of A[first:, first:] x[first:]; the ranks' parts sum to the product.
// Only the lower triangle is used, and entries of x and y before `first` are not touched.
template <class T>
struct Symv {
  Distribution dist;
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
  VectorProduct(Arena& arena, const Distribution& dist)
      : dist_(dist),
        blocks_(arena.vector<Matrix<T>>(dist.held())),
        by_row_(arena.matrix<T>(dist.n, dist.held() * ceil_div(dist.width, kSymvColumns))),
        by_column_(arena.matrix<T>(dist.held() * dist.width, ceil_div(dist.n, kSymvRows<T>))) {}

  // Names the matrix of the products that follow.
  void attach(Queue& queue, const std::vector<Matrix<T>>& held_blocks) const {
    for (const Matrix<T>& block : held_blocks) queue.admit(block);
    queue.upload(held_blocks, blocks_);
  }

  void multiply(Queue& queue, Index first, Vector<T> x, Vector<T> y) const {
    queue.run<Symv<T>>(dist_, blocks_, first, x, y, by_row_, by_column_);
  }

 private:
  Distribution dist_;
  Vector<Matrix<T>> blocks_;
  Matrix<T> by_row_, by_column_;
};

}  // namespace eig::impl
