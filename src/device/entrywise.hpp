// Operations that treat each entry of a matrix on its own.
#pragma once

#include <type_traits>

#include "device/queue.hpp"

namespace eig::impl {

// Sets the diagonal of a to `diagonal`, and all other entries to `value`.
template <class T>
struct Fill {
  Matrix<T> a;
  T value, diagonal;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const { a(i, j) = i == j ? diagonal : value; }
};

// to = from.
template <class T>
struct Copy {
  Matrix<T> from, to;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const { to(i, j) = from(i, j); }
};

// to += from.
template <class T>
struct Add {
  Matrix<T> from, to;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const { to(i, j) += from(i, j); }
};

// to = from^H.
template <class T>
struct Adjoint {
  Matrix<T> from, to;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const { to(i, j) = conj(from(j, i)); }
};

// Makes the square matrix a Hermitian from its lower triangle.
template <class T>
struct Mirror {
  Matrix<T> a;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    if (i < j) a(i, j) = conj(a(j, i));
    if (i == j) a(i, j) = real(a(i, j));
  }
};

// Sets the entries above the diagonal of a to zero.
template <class T>
struct ClearUpper {
  Matrix<T> a;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    if (i < j) a(i, j) = T{};
  }
};

// to = diag(rows) from diag(columns), rounded once. Empty weights count as ones.
template <class T>
struct Weigh {
  Matrix<T> from, to;
  Vector<double> rows, columns;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    to(i, j) = convert<T>(convert<Wide<T>>(from(i, j)) * (rows.size > 0 ? rows[i] : 1.0) *
                          (columns.size > 0 ? columns[j] : 1.0));
  }
};

template <class T>
void fill(Queue& queue, Matrix<T> a, std::type_identity_t<T> value) {
  queue.run<Fill<T>>(a, value, value);
}

template <class T>
void fill(Queue& queue, Vector<T> x, std::type_identity_t<T> value) {
  fill(queue, x.as_column(), value);
}

// Copies within one device. Queue::transfer crosses between memories.
template <class T>
void copy(Queue& queue, Matrix<T> from, Matrix<T> to) {
  expect(from.rows == to.rows && from.columns == to.columns, "a copy's two sides have one shape");
  queue.run<Copy<T>>(from, to);
}

}  // namespace eig::impl
