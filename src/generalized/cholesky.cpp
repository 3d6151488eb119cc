#include "generalized/cholesky.hpp"

#include "generalized/factor_square.hpp"

namespace eig::impl {

template <class T>
void Cholesky<T>::factor(Rank& rank, const LowerTriangle<T>& b) const {
  Queue& queue = rank.queue;
  const Distribution& dist = b.distribution();
  fill(queue, minor_, 0);
  for (Index k = 0; k < dist.blocks(); ++k) {
    const Index top = dist.columns(k).begin, width = dist.columns(k).size();
    // B11 = L11 L11^H, and L21 = B21 L11^-H
    b.for_each({k, k + 1}, Order::any, Access::write, [&](Range, Matrix<T> block) {
      const Matrix<T> l11 = block.top_left(width, width);
      factor_square(queue, l11, top, minor_);
      solve_right(queue, block.rows_from(width), adjoint(l11));
      copy(queue, block, panel_.buffer_for(k));
    });
    for (const int minor : rank.communicator.all_gather(queue.download(minor_))) {
      if (minor == 0) continue;
      throw Error({.code = ErrorCode::not_positive_definite, .leading_minor = minor},
                  concatenate("B is not positive definite: its leading minor of order ", minor,
                              " is not positive, so B is indefinite or singular to working precision"));
    }

    // B22 -= L21 L21^H
    const Matrix<T> l = panel_.broadcast(rank, k);
    b.for_each({k + 1, dist.blocks()}, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
      gemm(queue, -1, l.rows_from(columns.begin - top), adjoint(l.row_range(columns.shifted(-top))), 1,
           block);
    });
    rank.progress(cubic_progress(dist, k));
  }
}

EIG_INSTANTIATE_CLASS(Cholesky)

}  // namespace eig::impl
