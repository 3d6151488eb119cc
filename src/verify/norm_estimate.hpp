// The 2-norm of a Hermitian matrix, from a few products with it.
#pragma once

#include <numeric>

#include "device/entrywise.hpp"
#include "verify/column_norms.hpp"

namespace eig::impl::verify {

// A scaled matrix that is not zero has at least this norm. B's diagonal is scaled into [1/2, 2).
constexpr double kLeastNorm = 0.5;

// Returns the Frobenius norm of a matrix that all ranks hold alike.
template <class W>
double frobenius_norm(Rank& rank, const ColumnNorms& column_norms, Matrix<W> x) {
  column_norms.clear(rank.queue);
  if (rank.index == 0) column_norms.add_columns(rank.queue, x, 0);
  const std::vector<double> squares = column_norms.combine(rank).squares;
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
}

// Returns a lower bound by power iteration, the same on all ranks. It is short by a factor of at most about 2
// up to order 10^6. multiply(x, y) sets y = H x on all ranks. H is zero, or its largest entry is of order 1;
// so it counts as at least kLeastNorm.
template <class W, class Multiply>
double estimate_norm2(Rank& rank, const ColumnNorms& column_norms, Matrix<W> x, Matrix<W> y,
                      Multiply multiply) {
  constexpr int kSteps = 6;
  constexpr std::uint64_t kSeed = 0x4e;
  rank.queue.run<FillGaussian<W>>(x, kSeed, Index{0});
  double length = frobenius_norm(rank, column_norms, x);
  for (int step = 0; step < kSteps && length > kEpsilon<W>; ++step) {
    rank.queue.run<Scale<W>>(x, 1 / length);
    multiply(x, y);
    length = frobenius_norm(rank, column_norms, y);
    std::swap(x, y);
  }
  return worse(length, kLeastNorm);
}

}  // namespace eig::impl::verify
