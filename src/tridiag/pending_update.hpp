// Two-sided updates A -= V W^H + W V^H, collected until they make an efficient product.
#pragma once

#include "blas/gemm_engine.hpp"
#include "blas/small_gemm.hpp"
#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// Where one update is written, as [V W].
template <class T>
struct UpdateSlot {
  Matrix<T> both;
  int owner = both.owner;

  EIG_HD void set(Index i, Index j, T v, T w) const {
    both(i, j) = v;
    both(i, j + both.columns / 2) = w;
  }
};

// Copies [V1 W1 V2 W2 ...] to [W1 V1 W2 V2 ...], whose parts are `step` columns wide, or else rows high.
template <class T>
struct SwapParts {
  Matrix<T> from, to;
  Index step;
  bool are_rows;

  [[nodiscard]] Extent extent() const { return {from.rows, from.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    const auto other = [&](Index k) { return k / step % 2 == 0 ? k + step : k - step; };
    to(i, j) = are_rows ? from(other(i), j) : from(i, other(j));
  }
};

// The true matrix is the stored one less L R^H, with L = [V1 W1 V2 W2 ...] and R = [W1 V1 W2 V2 ...]. That is
// one gemm for each block column, which beats syr2k. Every rank holds all of L, and makes rows of R from it.
template <class T>
class PendingUpdate {
 public:
  // Each update is `step` columns wide, and up to `capacity` columns can be pending.
  PendingUpdate(Arena& arena, const Distribution& dist, Index step, Index capacity, SplitShape split = {})
      : n_(dist.n),
        step_(step),
        left_(arena.matrix<T>(dist.n, 2 * capacity)),
        right_(arena.matrix<T>(dist.columns(0).size(), 2 * capacity)),
        inner_(arena.matrix<T>(2 * capacity, 2 * step)),
        products_(arena, split) {}

  void stop_splitting() { products_.stop_splitting(); }

  // Brings `part` up to date: some columns of A, from the diagonal down. A further call for the same columns
  // applies only the updates that have been added since.
  void apply(Queue& queue, Range columns, Matrix<T> part) {
    const Range lacking{columns.begin == applied_to_ ? applied_ : 0, used_.end};
    small_gemm(queue, -1, left_.block({columns.begin, n_}, lacking), adjoint(right(queue, columns, lacking)),
               1, part);
    applied_to_ = columns.begin;
    applied_ = used_.end;
  }

  // y -= this rank's share of L R^H x, on the rows from `first`.
  void correct(Rank& rank, Index first, Matrix<T> x, Matrix<T> y) const {
    const Range share = Range{0, count()}.share(rank.index, rank.count), own{0, 2 * share.size() * step_};
    const Matrix<T> left = left_.block({first, n_}, own.shifted(2 * share.begin * step_));
    const Matrix<T> inner = inner_.block(own, {0, x.columns}),
                    swapped = inner_.block(own, {step_, step_ + x.columns});
    small_gemm(rank.queue, 1, adjoint(left), x, 0, inner);
    rank.queue.run<SwapParts<T>>(inner, swapped, step_, true);
    small_gemm(rank.queue, -1, left, swapped, 1, y);
  }

  // Returns the slot for one more update, on the rows from `first`.
  UpdateSlot<T> add(Index first) {
    const Range rows{first, n_}, columns{used_.end, used_.end + 2 * step_};
    used_.end = columns.end;
    return {left_.block(rows, columns)};
  }

  // Returns the rows of L from `first`.
  [[nodiscard]] Matrix<T> left(Index first) const { return left_.block({first, n_}, used_); }
  [[nodiscard]] Index count() const { return used_.size() / (2 * step_); }
  [[nodiscard]] bool full() const { return used_.end + 2 * step_ > left_.columns; }

  // Brings the trailing matrix that starts at (first, first) up to date, and shows each part to `then`.
  void flush(Queue& queue, const LowerTriangle<T>& a, Index first,
             const std::function<void(Matrix<T> part)>& then = nullptr) {
    const auto update = [&](Range columns, Matrix<T> part) {
      products_.add_to_lower(queue, -1, left_.block({columns.begin, n_}, used_),
                             adjoint(right(queue, columns, used_)), part);
      queue.run<Mirror<T>>(part.top_left(part.columns, part.columns));
      if (then) then(part);
    };
    a.for_each_from(first, Access::write, update, order_of_pass(first / step_));
    used_ = {};
    applied_ = 0;
  }

 private:
  Matrix<T> right(Queue& queue, Range rows, Range columns) const {
    const Matrix<T> part = right_.top_left(rows.size(), columns.size());
    queue.run<SwapParts<T>>(left_.block(rows, columns), part, step_, false);
    return part;
  }

  Index n_, step_;
  Matrix<T> left_, right_, inner_;
  GemmEngine<T> products_;
  Range used_;
  Index applied_to_ = 0, applied_ = 0;  // The columns from the first have had so many columns of L.
};

}  // namespace eig::impl
