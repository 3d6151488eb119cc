#include "generalized/cholesky.hpp"

#include "generalized/condition.hpp"
#include "generalized/factor_square.hpp"
#include "generalized/look_ahead.hpp"

namespace eig::impl {

template <class T>
void Cholesky<T>::factor(Rank& rank, const LowerTriangle<T>& b) const {
  const int minor = try_to_factor(rank, b);
  if (minor == 0) return;
  throw Error({.code = ErrorCode::not_positive_definite, .leading_minor = minor},
              concatenate("B is not positive definite: its leading minor of order ", minor,
                          " is not positive, so B is indefinite or singular to working precision",
                          kDependentBasisAdvice));
}

template <class T>
int Cholesky<T>::try_to_factor(Rank& rank, const LowerTriangle<T>& b) const {
  Queue& queue = rank.queue;
  const Distribution& dist = b.distribution();
  fill(queue, minor_, 0);
  // B11 = L11 L11^H, and L21 = B21 L11^-H
  const auto prepare = [&](Index k) {
    b.for_each({k, k + 1}, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
      const Matrix<T> l11 = block.top_left(block.columns, block.columns);
      factor_square(queue, l11, columns.begin, minor_);
      solve_right(queue, block.rows_from(block.columns), adjoint(l11));
      copy(queue, block, panel_.buffer_for(k));
    });
  };
  const auto send = [&](Index k, Queue& lane) { panel_.broadcast(rank.communicator, lane, k); };
  // B22 -= L21 L21^H
  const auto update = [&](Index k, Range blocks) {
    if (blocks.begin <= k) return;
    const Matrix<T> l = panel_.buffer_for(k);
    b.for_each(blocks, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
      const Range own = columns.shifted(-dist.columns(k).begin);
      gemm(queue, -1, l.rows_from(own.begin), adjoint(l.row_range(own)), 1, block);
    });
  };
  // A failed block column spoils the next one, which may already have been factored.
  int first = 0;
  const auto is_definite = [&](Index /*k*/) {
    for (const int minor : rank.communicator.all_gather(queue.download(minor_))) {
      if (minor != 0 && (first == 0 || minor < first)) first = minor;
    }
    return first == 0;
  };
  run_with_look_ahead(rank, dist, {prepare, send, update, is_definite});
  return first;
}

EIG_INSTANTIATE_CLASS(Cholesky)

}  // namespace eig::impl
