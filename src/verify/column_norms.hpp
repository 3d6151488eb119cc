// Norms of the columns of a matrix that is never whole: ranks add the blocks they see, and then combine.
#pragma once

#include <vector>

#include "checkpoint/archive.hpp"
#include "device/arena.hpp"
#include "dist/rank.hpp"
#include "verify/operations.hpp"

namespace eig::impl::verify {

struct Norms {
  std::vector<double> sums, squares;  // Each column's sum of |x| and of |x|^2, the same on all ranks.
  double largest = 0;                 // The largest |x| of all, the same on all ranks.
  std::vector<double> largest_here;   // Each column's largest |x| among what this rank added.
};

class ColumnNorms {
 public:
  ColumnNorms(Arena& arena, Index columns) : columns_(columns), storage_(arena.vector<double>(3 * columns)) {}

  void clear(Queue& queue) const;

  // The columns of `block` belong to columns first, first + 1, ...
  template <class W>
  void add_columns(Queue& queue, Matrix<W> block, Index first) const {
    add(queue, block, false, {first, first + block.columns});
  }
  // The rows of `block` belong to those columns, as in the other triangle of a Hermitian matrix.
  template <class W>
  void add_rows(Queue& queue, Matrix<W> block, Index first) const {
    add(queue, block, true, {first, first + block.rows});
  }

  // All ranks call this. It drains the queue, and clear() must come before the next use.
  [[nodiscard]] Norms combine(Rank& rank) const;

  // Describes to a checkpoint what has been added. Of the largest entries it keeps only the greatest.
  void keep(Archive& archive, const std::string& name) const;

 private:
  template <class W>
  void add(Queue& queue, Matrix<W> block, bool by_rows, Range columns) const {
    if (block.empty()) return;
    expect(columns.end <= columns_, "a tally has a place for each column");
    queue.run<AddNorms<W>>(block, by_rows, storage_.slice(columns), storage_.slice(columns.shifted(columns_)),
                           storage_.slice(columns.shifted(2 * columns_)));
  }

  Index columns_;
  Vector<double> storage_;  // The sums, then the squares, then the largest.
};

// Returns the greatest figure, NaN if any is NaN, or 0 if there is none.
double worst(const std::vector<double>& figures);

// All ranks call this with their own figure.
double worst_of_ranks(Rank& rank, double figure);

}  // namespace eig::impl::verify
