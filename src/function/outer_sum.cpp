#include "function/outer_sum.hpp"

#include "blas/gemm.hpp"

namespace eig::impl {

template <class T>
OuterSum<T>::OuterSum(Arena& arena, const Distribution& dist, Index slab_width)
    : weighed_(arena.matrix<T>(dist.columns(0).size(), slab_width)),
      panel_(arena.vector<T>(dist.n * dist.columns(0).size())) {}

template <class T>
void OuterSum<T>::add(Rank& rank, Matrix<T> x, Vector<double> weights, const LowerTriangle<T>& sum) const {
  Queue& queue = rank.queue;
  const Distribution& dist = sum.distribution();
  for (Index k = 0; k < dist.blocks(); ++k) {
    const Range columns = dist.columns(k);
    const Matrix<T> below = x.rows_from(columns.begin),
                    weighed = weighed_.top_left(columns.size(), x.columns);
    queue.run<Weigh<T>>(x.row_range(columns), weighed, Vector<double>{}, weights);
    const Hold held = sum.hold(k, Access::write, Order::ascending);
    if (rank.count == 1) {
      gemm(queue, 1, below, adjoint(weighed), 1, sum.block(k));
    } else {
      const Matrix<T> part = panel_.as_matrix(below.rows, columns.size(), below.rows);
      gemm(queue, 1, below, adjoint(weighed), 0, part);
      rank.communicator.all_reduce(queue, part.storage());
      if (dist.holds(k)) queue.run<Add<T>>(part, sum.block(k));
    }
    if (dist.holds(k)) queue.run<Mirror<T>>(sum.block(k).top_left(columns.size(), columns.size()));
    rank.progress(1 - std::pow(share_of(dist.n - columns.end, dist.n), 2));
  }
}

template <class T>
void OuterSum<T>::write(Rank& rank, const LowerTriangle<T>& sum, MatrixAccess& to) const {
  const Distribution& dist = sum.distribution();
  for (Index round = 0; round < ceil_div(dist.blocks(), dist.ranks); ++round) {
    const Index k = dist.nth_held(round);
    const Range columns = dist.columns(k);
    const Hold held = sum.hold(k, Access::read, Order::ascending);
    const Matrix<T> block = dist.holds(k) ? sum.block(k) : Matrix<T>{},
                    below = block.rows_from(block.columns);
    const Matrix<T> beside = panel_.as_matrix(below.columns, below.rows, below.columns);
    rank.queue.run<Adjoint<T>>(below, beside);
    to.write(rank, columns.begin, columns.begin, block);
    to.write(rank, columns.begin, columns.end, beside);
  }
}

EIG_INSTANTIATE_CLASS(OuterSum)

}  // namespace eig::impl
