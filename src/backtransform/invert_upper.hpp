// The inverse T of an upper triangle S, by merging diagonal blocks in pairs: T12 = -T11 S12 T22. A vendor's
// triangular solve takes several times as long, because it goes through the blocks one by one.
#pragma once

#include "blas/gemm.hpp"
#include "device/device.hpp"
#include "device/entrywise.hpp"

namespace eig::impl {

// Takes one of the two products of all merges of blocks of order `half`. The first leaves the transpose of
// S12 T22 in the place of S21. With a `half` of 0, it inverts the diagonal.
template <class T>
struct MergeInverses {
  Matrix<T> s, t;
  Index half;
  bool is_second;

  [[nodiscard]] Extent extent() const { return {greater(half, 1), s.columns}; }
  EIG_HD void operator()(Index row, Index j) const {
    if (half == 0) t(j, j) = reciprocal(s(j, j));
    if (half == 0 || j / half % 2 == 0) return;
    const Index middle = j / half * half, i = middle - half + row;
    T sum{};
    if (is_second) {
      for (Index k = i; k < middle; ++k) sum = multiply_add(t(i, k), s(j, k), sum);
      t(i, j) = -sum;
    } else {
      for (Index k = middle; k <= j; ++k) sum = multiply_add(s(i, k), t(k, j), sum);
      s(j, i) = sum;
    }
  }
};

// It overwrites s under the diagonal, and clears t's padding.
template <class T>
void invert_upper(Queue& queue, Matrix<T> s, Matrix<T> t) {
  const Index n = s.columns, least_for_gemm = queue.device().traits().is_gpu ? 256 : 16;
  fill(queue, t.row_range({0, t.ld}), T{});
  queue.run<MergeInverses<T>>(s, t, 0, false);
  for (Index half = 1; half < n; half *= 2) {
    if (half < least_for_gemm) {
      for (const bool is_second : {false, true}) queue.run<MergeInverses<T>>(s, t, half, is_second);
      continue;
    }
    for (Index middle = half; middle < n; middle += 2 * half) {
      const Range one{middle - half, middle}, two{middle, lesser(middle + half, n)};
      gemm(queue, 1, adjoint(t.block(two, two)), adjoint(s.block(one, two)), 0, s.block(two, one));
      gemm(queue, -1, t.block(one, one), adjoint(s.block(two, one)), 0, t.block(one, two));
    }
  }
}

}  // namespace eig::impl
