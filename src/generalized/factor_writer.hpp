// Handing the Cholesky factor to the caller.
#pragma once

#include "access/matrix_access.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// to = diag(2^-shifts) from, or its adjoint. With `diagonal`, it reads only the lower triangle of `from`.
template <class T>
struct PlaceFactor {
  Matrix<T> from, to;
  Vector<int> shifts;
  bool take_adjoint, diagonal;

  [[nodiscard]] Extent extent() const { return {from.rows, from.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    if (diagonal && i < j) return;
    const T entry = times_power_of_two(from(i, j), -shifts[i]);
    if (take_adjoint) {
      to(j, i) = conj(entry);
    } else {
      to(i, j) = entry;
    }
  }
};

template <class T>
class FactorWriter {
 public:
  FactorWriter(Arena& arena, const Distribution& dist)
      : square_(arena.matrix<T>(dist.columns(0).size(), dist.columns(0).size())) {}

  // Writes diag(2^-shifts) l, or its adjoint, into the triangle of the caller's array. All ranks call this
  // together. In each round a rank sends one block column, square by square.
  void write(Rank& rank, const LowerTriangle<T>& l, Vector<int> shifts, MatrixAccess& array) const {
    const Distribution& dist = l.distribution();
    const bool upper = array.matrix.upper;
    for (Index round = 0; round * dist.ranks < dist.blocks(); ++round) {
      const Index own = dist.nth_held(round);
      const Hold held = l.hold(own, Access::read, Order::ascending);
      for (Index step = 0; round * dist.ranks + step < dist.blocks(); ++step) {
        const Range rows = dist.columns(own + step), columns = dist.columns(own);
        const Range to_rows = upper ? columns : rows, to_columns = upper ? rows : columns;
        const Matrix<T> to = square_.top_left(to_rows.size(), to_columns.size());
        if (step == 0) array.read(rank, rows.begin, rows.begin, to);
        if (!to.empty()) {
          rank.queue.run<PlaceFactor<T>>(l.block(own).row_range(rows.shifted(-columns.begin)), to,
                                         shifts.slice(rows), upper, step == 0);
        }
        array.write(rank, to_rows.begin, to_columns.begin, to);
      }
    }
  }

 private:
  Matrix<T> square_;
};

}  // namespace eig::impl
