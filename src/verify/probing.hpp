// What the two certificates share.
#pragma once

#include <algorithm>
#include <iomanip>

#include "blas/gemm.hpp"
#include "storage/distribution.hpp"
#include "verify/column_norms.hpp"

namespace eig::impl::verify {

// Checkpoints hold sums over the probes, so their number, their seeds and FillGaussian are part of that
// format.
constexpr Index kProbes = 8;
// The full check's limit on a pair is kTolerance sqrt(n) eps; estimates from the probes get kSlack times
// that.
constexpr double kTolerance = 30, kSlack = 3;

template <class T>
double probe_limit(Index n) {
  return kSlack * kTolerance * std::sqrt(static_cast<double>(n)) * kEpsilon<T>;
}

template <class... Parts>
void require(double figure, double limit, const Parts&... test) {
  if (figure <= limit) return;
  fail(ErrorCode::check_failed, "the certificate failed: ", test..., " is ", std::scientific,
       std::setprecision(2), figure, ", and the limit is ", limit);
}

// All ranks call this, each with the figures of its eigenpairs first, first + 1, ...
inline void require_of_pairs(Rank& rank, Index first, const std::vector<double>& figures, double limit,
                             const char* test) {
  struct Pair {
    double figure;
    Index index;
  };
  const auto by_figure = [](Pair a, Pair b) {
    return !std::isnan(a.figure) && (a.figure < b.figure || std::isnan(b.figure));
  };
  Pair worst{0, first};
  for (const double figure : figures) worst = std::max(worst, {figure, first++}, by_figure);
  const std::vector<Pair> of_ranks = rank.communicator.all_gather(std::vector<Pair>{worst});
  worst = *std::max_element(of_ranks.begin(), of_ranks.end(), by_figure);
  require(worst.figure, limit, test, " of eigenpair ", worst.index);
}

// Shows a matrix of T in double precision.
template <class T>
class WideTiles {
 public:
  WideTiles([[maybe_unused]] Arena& arena, [[maybe_unused]] const Distribution& dist) {
    if constexpr (!std::is_same_v<T, W>) {
      tile_ = arena.matrix<W>(lesser(kAspect * dist.width, dist.n), lesser(dist.width, dist.n));
    }
  }

  // Calls visit(rows, columns, that block of a in double precision) for blocks that cover a.
  template <class Visit>
  void for_each([[maybe_unused]] Queue& queue, Matrix<T> a, Visit visit) const {
    if (a.empty()) return;
    const Range all_rows{0, a.rows}, all_columns{0, a.columns};
    if constexpr (std::is_same_v<T, W>) {
      visit(all_rows, all_columns, a);
    } else {
      for (Index j = 0; j < ceil_div(a.columns, tile_.columns); ++j) {
        for (Index i = 0; i < ceil_div(a.rows, tile_.rows); ++i) {
          const Range rows = all_rows.piece(i, tile_.rows), columns = all_columns.piece(j, tile_.columns);
          const Matrix<W> wide = tile_.top_left(rows.size(), columns.size());
          queue.run<Widen<T, W>>(a.block(rows, columns), wide, false);
          visit(rows, columns, wide);
        }
      }
    }
  }

  // products = x^H probes.
  void project(Queue& queue, Matrix<T> x, Matrix<Wide<T>> probes, Matrix<Wide<T>> products) const {
    for_each(queue, x, [&](Range rows, Range columns, Matrix<W> tile) {
      gemm(queue, 1, adjoint(tile), probes.row_range(rows), rows.begin == 0 ? 0 : 1,
           products.row_range(columns));
    });
  }

 private:
  using W = Wide<T>;
  // A tile has one block column's width, and is this many times as high.
  static constexpr Index kAspect = 8;

  Matrix<W> tile_;  // It is empty if T is W.
};

}  // namespace eig::impl::verify
