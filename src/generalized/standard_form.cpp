#include "generalized/standard_form.hpp"

#include "blas/triangular.hpp"

namespace eig::impl {

template <class T>
StandardForm<T>::StandardForm(Arena& arena, const Distribution& dist, Form form)
    : form_(form),
      of_l_(arena, dist),
      of_a_(arena, dist),
      square_(
          arena.matrix<T>(dist.columns(0).size(), form == Form::ax_lambda_bx ? 0 : dist.columns(0).size())) {}

template <class T>
void StandardForm<T>::reduce(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& a) const {
  const Index blocks = a.distribution().blocks();
  for (Index k = 0; k < blocks; ++k) {
    const Matrix<T> panel = of_l_.share(rank, l, k);
    form_ == Form::ax_lambda_bx ? solve_step(rank, k, panel, a) : multiply_step(rank, k, panel, a);
    rank.progress(cubic_progress(a.distribution(), k));
  }
}

// Blocks are numbered 0 before block k, 1 for it, and 2 after it.
template <class T>
void StandardForm<T>::solve_step(Rank& rank, Index k, Matrix<T> l, const LowerTriangle<T>& a) const {
  Queue& queue = rank.queue;
  const Index top = a.distribution().columns(k).begin, width = l.columns;
  const Matrix<T> l11 = l.top_left(width, width), l21 = l.rows_from(width);

  // A11 = L11^-1 A11 L11^-H, Y = A21 L11^-H - L21 A11 / 2, and A21 = Y - L21 A11 / 2
  a.for_each({k, k + 1}, Order::any, Access::write, [&](Range, Matrix<T> block) {
    const Matrix<T> a11 = block.top_left(width, width), a21 = block.rows_from(width);
    solve_left(queue, l11, a11);
    solve_right(queue, block, adjoint(l11));
    queue.run<Symmetrize<T>>(a11);
    gemm(queue, -0.5, l21, a11, 1, a21);
    copy(queue, block, of_a_.buffer_for(k));
    gemm(queue, -0.5, l21, a11, 1, a21);
  });
  const Matrix<T> y = of_a_.broadcast(rank, k);

  // A22 -= L21 Y^H + Y L21^H
  a.for_each({k + 1, a.distribution().blocks()}, Order::any, Access::write,
             [&](Range columns, Matrix<T> block) {
               const Range own = columns.shifted(-top);
               gemm(queue, -1, l.rows_from(own.begin), adjoint(y.row_range(own)), 1, block);
               gemm(queue, -1, y.rows_from(own.begin), adjoint(l.row_range(own)), 1, block);
             });
  // A10 = L11^-1 A10, and A20 -= L21 A10
  a.for_each({0, k}, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
    const Matrix<T> part = block.rows_from(top - columns.begin), a10 = part.row_range({0, width});
    solve_left(queue, l11, a10);
    gemm(queue, -1, l21, a10, 1, part.rows_from(width));
  });
}

template <class T>
void StandardForm<T>::multiply_step(Rank& rank, Index k, Matrix<T> l, const LowerTriangle<T>& a) const {
  Queue& queue = rank.queue;
  const Index top = a.distribution().columns(k).begin, width = l.columns;

  // W = [A11 A21^H; A21 A22] [L11; L21]
  const Matrix<T> w = of_a_.buffer_for(k);
  fill(queue, w.storage(), T{});
  a.for_each({k, a.distribution().blocks()}, Order::any, Access::read, [&](Range columns, Matrix<T> block) {
    const Range own = columns.shifted(-top);
    gemm(queue, 1, block, l.row_range(own), 1, w.rows_from(own.begin));
    gemm(queue, 1, adjoint(block.rows_from(block.columns)), l.rows_from(own.end), 1, w.row_range(own));
  });
  rank.communicator.all_reduce(queue, w.storage());

  // A11 = [L11; L21]^H W, and A21 = W2
  a.for_each({k, k + 1}, Order::any, Access::write, [&](Range, Matrix<T> block) {
    gemm(queue, 1, adjoint(l), w, 0, block.top_left(width, width));
    queue.run<Symmetrize<T>>(block.top_left(width, width));
    copy(queue, w.rows_from(width), block.rows_from(width));
  });
  // A10 = [L11; L21]^H [A10; A20]
  a.for_each({0, k}, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
    const Matrix<T> part = block.rows_from(top - columns.begin), a10 = square_.top_left(width, block.columns);
    gemm(queue, 1, adjoint(l), part, 0, a10);
    copy(queue, a10, part.row_range({0, width}));
  });
}

EIG_INSTANTIATE_CLASS(StandardForm)

}  // namespace eig::impl
