// The band in the two layouts that inverse iteration reads, in double precision and scaled to a norm near 1.
#pragma once

#include "tridiag/band.hpp"

namespace eig::impl {

// The iteration works on a band of this width. A narrower one is padded with zeros.
constexpr int kIterationBand = 32;

template <class W>
struct BandRows {
  // A row has 65 entries, and that of column j lies in slot j mod 64. So one slot holds the sum of the first
  // and the last. The last then follows by itself, and after it the first entry of the next row.
  static constexpr int kSlots = 2 * kIterationBand, kLast = kSlots, kNextFirst = kLast + 1,
                       kLength = kNextFirst + 1;
  // Rows past the matrix have this on the diagonal, which no shift comes near.
  static constexpr double kPadding = 8;

  Matrix<W> rows;       // Column r is row r of the band.
  Matrix<W> diagonals;  // Entry (j, k) is B(j + k, j).
  int owner;

  BandRows(Arena& arena, Index n)
      : rows(arena.vector<W>(kLength * padded_rows(n)).as_matrix(kLength, padded_rows(n), kLength)),
        diagonals(arena.matrix<W>(n, kIterationBand + 1)),
        owner(rows.owner) {}

  [[nodiscard]] EIG_HD Index n() const { return diagonals.rows; }
  // The factorization goes through the rows in blocks of 32.
  [[nodiscard]] EIG_HD Index blocks() const { return ceil_div(n(), kIterationBand); }

 private:
  static Index padded_rows(Index n) { return round_up(n, kIterationBand) + Index{2} * kIterationBand; }
};

// to = from, in another precision.
template <class From, class To>
struct ConvertEntries {
  Matrix<From> from;
  Matrix<To> to;

  [[nodiscard]] Extent extent() const { return {to.rows, to.columns}; }
  EIG_HD void operator()(Index i, Index j) const { to(i, j) = convert<To>(from(i, j)); }
};

// Fills both layouts with the band times 2^exponent.
template <class T>
struct LayOutRows {
  using W = Wide<T>;
  BandMatrix<T> band;
  BandRows<W> to;
  int exponent;

  [[nodiscard]] Extent extent() const { return {to.rows.rows, to.rows.columns}; }
  EIG_HD void operator()(Index k, Index r) const {
    constexpr Index kSlots = BandRows<W>::kSlots;
    const Index left = r - kIterationBand, column = left + ((k - left) & (kSlots - 1));
    const W last = entry(r, left + kSlots);
    if (k < kSlots) {
      to.rows(k, r) = column == left ? entry(r, left) + last : entry(r, column);
    } else {
      to.rows(k, r) = k == BandRows<W>::kLast ? last : entry(r + 1, left + 1);
    }
    if (r < band.n() && k <= kIterationBand) to.diagonals(r, k) = entry(r + k, r);
  }

 private:
  [[nodiscard]] EIG_HD W entry(Index i, Index j) const {
    const Index low = lesser(i, j), high = greater(i, j);
    if (high >= band.n()) return W(i == j ? BandRows<W>::kPadding : 0);
    if (low < 0 || high - low > band.width()) return W{};
    const W lower = times_power_of_two(convert<W>(band.diagonals(high - low, low)), exponent);
    return i >= j ? lower : conj(lower);
  }
};

}  // namespace eig::impl
