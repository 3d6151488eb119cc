// The operations of the two checks. T is the matrix's type, and W the type in which a check accumulates.
#pragma once

#include "core/random.hpp"
#include "device/queue.hpp"

namespace eig::impl::verify {

// Returns the greater, or NaN if either is NaN.
EIG_HD inline double worse(double a, double b) { return a > b || std::isnan(a) ? a : b; }

// to = from, or from^H.
template <class T, class W>
struct Widen {
  Matrix<T> from;
  Matrix<W> to;
  bool take_adjoint;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    to(i, j) = convert<W>(take_adjoint ? conj(from(j, i)) : from(i, j));
  }
};

// W in single precision.
template <class W>
using Rough = std::conditional_t<kIsComplex<W>, Complex64, float>;

// to = factor from.
template <class W>
struct Roughen {
  Matrix<W> from;
  Matrix<Rough<W>> to;
  double factor;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    to(i, j) = convert<Rough<W>>(convert<Wide<W>>(from(i, j)) * factor);
  }
};

// to += diag(row_factor rows) from + from diag(column_factor columns).
template <class W>
struct AddWeighted {
  Matrix<W> from;
  Matrix<Rough<W>> to;
  Vector<double> rows, columns;
  double row_factor, column_factor;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    const double weight = row_factor * rows[i] + column_factor * columns[j];
    to(i, j) += convert<Rough<W>>(convert<Wide<W>>(from(i, j)) * weight);
  }
};

// a *= factor, which need not be within the range of W.
template <class W>
struct Scale {
  Matrix<W> a;
  double factor;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const { a(i, j) = convert<W>(convert<Wide<W>>(a(i, j)) * factor); }
};

// to = from diag(factor values).
template <class W>
struct ScaleColumns {
  Matrix<W> from, to;
  Vector<double> values;
  double factor;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    to(i, j) = convert<W>(convert<Wide<W>>(from(i, j)) * (factor * values[j]));
  }
};

// a -= I, for a square a.
template <class W>
struct SubtractIdentity {
  Matrix<W> a;

  [[nodiscard]] Extent extent() const { return {a.rows, 1}; }
  EIG_HD void operator()(Index i, Index /*j*/) const { a(i, i) -= W{1}; }
};

// Takes a block of a matrix that should be diag(targets), or I if there are none. It leaves the difference
// from that, with entry (i, j) multiplied by weights i and j.
template <class W>
struct WeighOverlaps {
  Matrix<W> a;
  Index first_row, first_column;
  Vector<double> weights, targets;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    const Index row = first_row + i, column = first_column + j;
    Wide<W> entry = convert<Wide<W>>(a(i, j));
    if (row == column) entry -= Wide<W>(targets.size > 0 ? targets[row] : 1.0);
    a(i, j) = convert<W>(entry * weights[row] * weights[column]);
  }
};

// a = rows first_row... of the real standard normal matrix that the seed names.
template <class W>
struct FillGaussian {
  Matrix<W> a;
  std::uint64_t seed;
  Index first_row;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    a(i, j) = convert<W>(gaussian(random_bits(seed, first_row + i, j)));
  }
};

// distances[i] = the 2-norm of row i of y - diag(values) x. Without values, each is the number of modulus 1
// that makes this least.
template <class W>
struct RowDistances {
  Matrix<W> y, x;
  Vector<double> values, distances;

  [[nodiscard]] Extent extent() const { return {y.rows, 1}; }
  EIG_HD void operator()(Index i, Index /*j*/) const {
    const W factor = values.size > 0 ? W(values[i]) : nearest_phase(i);
    double squares = 0;
    for (Index k = 0; k < y.columns; ++k) squares += abs2(y(i, k) - factor * x(i, k));
    distances[i] = std::sqrt(squares);
  }
  [[nodiscard]] EIG_HD W nearest_phase(Index i) const {
    W product{};
    for (Index k = 0; k < y.columns; ++k) product += conj(x(i, k)) * y(i, k);
    return product == W{} ? W(1) : product / modulus(product);
  }
};

// For line k of a, which is a column or a row: sums[k] += sum |x|, squares[k] += sum |x|^2, and
// largest[k] = worse(largest[k], max |x|).
template <class W>
struct AddNorms {
  Matrix<W> a;
  bool by_rows;
  Vector<double> sums, squares, largest;

  [[nodiscard]] EIG_HD Index lines() const { return by_rows ? a.rows : a.columns; }
  [[nodiscard]] EIG_HD Index length() const { return by_rows ? a.columns : a.rows; }
  [[nodiscard]] EIG_HD W entry(Index line, Index k) const { return by_rows ? a(line, k) : a(k, line); }

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl::verify
