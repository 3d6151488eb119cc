// The many-column form of symv (BLAS's symm and hemm).
#pragma once

#include "backend/blas.hpp"
#include "storage/block_columns.hpp"

namespace eig::impl {

// y += what `part` and its adjoint add to A x. It is the columns `own` of A, from the diagonal down.
template <class T>
void add_part_product(Queue& queue, Range own, Matrix<T> part, Matrix<T> x, Matrix<T> y) {
  gemm(queue, 1, part, x.row_range(own), 1, y.rows_from(own.begin));
  gemm(queue, 1, adjoint(part.rows_from(own.size())), x.rows_from(own.end), 1, y.row_range(own));
}

// y += this rank's part of A[first:, first:] x. The rows of x and y start at `first`.
template <class T>
void add_block_product(Queue& queue, const BlockColumns<T>& a, Index first, Matrix<T> x, Matrix<T> y) {
  a.for_each_from(first, Access::read, [&](Range columns, Matrix<T> part) {
    add_part_product(queue, columns.shifted(-first), part, x, y);
  });
}

}  // namespace eig::impl
