// Handing the Cholesky factor to the caller.
#pragma once

#include <functional>

#include "storage/block_columns.hpp"

namespace eig::impl {

// The caller's array, which a rank may read and write on its own.
template <class T>
struct FactorArray {
  std::function<void(Index row, Index column, Matrix<T> block)> read, write;
  bool upper = false;  // It takes L^H.
};

// to = diag(2^-shifts) from, or its adjoint. With `diagonal`, only what the lower triangle of `from` gives.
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
  FactorWriter(Arena& arena, const Layout& layout)
      : square_(arena.matrix<T>(layout.columns(0).size(), layout.columns(0).size())) {}

  // Writes this rank's part of diag(2^-shifts) l into the array's triangle.
  void write(Queue& queue, const BlockColumns<T>& l, Vector<int> shifts, const FactorArray<T>& array) const {
    const Layout& layout = l.layout();
    l.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
      for (Index k = layout.block_of(columns.begin); k < layout.blocks(); ++k) {
        const Range rows = layout.columns(k);
        const Range to_rows = array.upper ? columns : rows, to_columns = array.upper ? rows : columns;
        const Matrix<T> to = square_.top_left(to_rows.size(), to_columns.size());
        const bool diagonal = rows.begin == columns.begin;
        if (diagonal) array.read(rows.begin, rows.begin, to);
        queue.run<PlaceFactor<T>>(block.row_range(rows.shifted(-columns.begin)), to, shifts.slice(rows),
                                  array.upper, diagonal);
        array.write(to_rows.begin, to_columns.begin, to);
      }
    });
  }

 private:
  Matrix<T> square_;
};

}  // namespace eig::impl
