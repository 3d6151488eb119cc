#include "generalized/back_substitution.hpp"

#include "blas/triangular.hpp"

namespace eig::impl {

template <class T>
BackSubstitution<T>::BackSubstitution(Arena& arena, const Distribution& dist, Form form, Index slab_width)
    : form_(form),
      broadcast_(arena, dist, dist.columns(0).size()),
      block_row_(arena.matrix<T>(dist.columns(0).size(), form == Form::bax_lambda_x ? slab_width : 0)) {}

template <class T>
void BackSubstitution<T>::apply(Rank& rank, const LowerTriangle<T>& l, Matrix<T> x) const {
  Queue& queue = rank.queue;
  broadcast_.show_blocks(rank, l, [&](Range columns, Matrix<T> panel) {
    const Matrix<T> l11 = panel.top_left(panel.columns, panel.columns), l21 = panel.rows_from(panel.columns);
    const Matrix<T> x1 = x.row_range(columns), x2 = x.rows_from(columns.end);
    if (form_ == Form::bax_lambda_x) {
      // x2 += L21 x1, and x1 = L11 x1
      const Matrix<T> before = block_row_.top_left(x1.rows, x1.columns);
      copy(queue, x1, before);
      gemm(queue, 1, l21, before, 1, x2);
      gemm(queue, 1, l11, before, 0, x1);
    } else {
      // x1 = L11^-H (x1 - L21^H x2)
      gemm(queue, -1, adjoint(l21), x2, 1, x1);
      solve_left(queue, adjoint(l11), x1);
    }
  });
}

EIG_INSTANTIATE_CLASS(BackSubstitution)

}  // namespace eig::impl
