// Two-sided updates A -= V W^H + W V^H, collected until they make an efficient product.
#pragma once

#include "blas/gemm_engine.hpp"
#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// Where one update is written: left = [V W] and right = [W V].
template <class T>
struct UpdateSlot {
  Matrix<T> left, right;
  int owner;

  EIG_HD void set(Index i, Index j, T v, T w) const {
    const Index other = j + left.columns / 2;
    left(i, j) = right(i, other) = v;
    left(i, other) = right(i, j) = w;
  }
};

// The true matrix is the stored one less L R^H, with L = [V1 W1 V2 W2 ...] and R = [W1 V1 W2 V2 ...]. That is
// one gemm for each block column, which beats syr2k. Every rank holds all of L and R.
template <class T>
class PendingUpdate {
 public:
  // Each update is `step` columns wide, and up to `capacity` columns can be pending.
  PendingUpdate(Arena& arena, Index n, Index step, Index capacity, SplitShape split = {})
      : n_(n),
        step_(step),
        left_(arena.matrix<T>(n, 2 * capacity)),
        right_(arena.matrix<T>(n, 2 * capacity)),
        inner_(arena.matrix<T>(2 * capacity, step)),
        products_(arena, split) {}

  void stop_splitting() { products_.stop_splitting(); }

  // Brings `part` up to date: some columns of A, from the diagonal down. A further call for the same columns
  // applies only the updates that have been added since.
  void apply(Queue& queue, Range columns, Matrix<T> part) {
    const Range lacking{columns.begin == applied_to_ ? applied_ : 0, used_.end};
    gemm(queue, -1, left_.block({columns.begin, n_}, lacking), adjoint(right_.block(columns, lacking)), 1,
         part);
    applied_to_ = columns.begin;
    applied_ = used_.end;
  }

  // y -= this rank's share of L R^H x, on the rows from `first`.
  void correct(Rank& rank, Index first, Matrix<T> x, Matrix<T> y) const {
    const Range share = Range{0, used_.size() / step_}.share(rank.index, rank.count);
    const Range rows{first, n_}, columns{share.begin * step_, share.end * step_};
    const Matrix<T> inner = inner_.top_left(columns.size(), x.columns);
    gemm(rank.queue, 1, adjoint(right_.block(rows, columns)), x, 0, inner);
    gemm(rank.queue, -1, left_.block(rows, columns), inner, 1, y);
  }

  // Returns the slot for one more update, on the rows from `first`.
  UpdateSlot<T> add(Index first) {
    const Range rows{first, n_}, columns{used_.end, used_.end + 2 * step_};
    used_.end = columns.end;
    return {left_.block(rows, columns), right_.block(rows, columns), left_.owner};
  }

  // Adds an update on the rows from `first`, of which `read` fills [V W].
  void restore(Queue& queue, Index first, const std::function<void(Matrix<T>)>& read) {
    const UpdateSlot<T> slot = add(first);
    const Range v{0, step_}, w = v.shifted(step_);
    read(slot.left);
    copy(queue, slot.left.column_range(v), slot.right.column_range(w));
    copy(queue, slot.left.column_range(w), slot.right.column_range(v));
  }

  // Returns the rows of L from `first`.
  [[nodiscard]] Matrix<T> left(Index first) const { return left_.block({first, n_}, used_); }
  [[nodiscard]] Index count() const { return used_.size() / (2 * step_); }
  [[nodiscard]] bool full() const { return used_.end + 2 * step_ > left_.columns; }

  // Brings the trailing matrix that starts at (first, first) up to date, and shows each part to `then`.
  void flush(Queue& queue, const LowerTriangle<T>& a, Index first,
             const std::function<void(Matrix<T> part)>& then = nullptr) {
    const auto update = [&](Range columns, Matrix<T> part) {
      products_.multiply(queue, -1, left_.block({columns.begin, n_}, used_),
                         adjoint(right_.block(columns, used_)), 1, part);
      queue.run<Mirror<T>>(part.top_left(part.columns, part.columns));
      if (then) then(part);
    };
    a.for_each_from(first, Access::write, update, order_of_pass(first / step_));
    used_ = {};
    applied_ = 0;
  }

 private:
  Index n_, step_;
  Matrix<T> left_, right_, inner_;
  GemmEngine<T> products_;
  Range used_;
  Index applied_to_ = 0, applied_ = 0;  // The columns from the first have had so many columns of L.
};

}  // namespace eig::impl
