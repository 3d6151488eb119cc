#include "generalized/standard_form.hpp"

#include "generalized/triangular.hpp"

namespace eig::impl {

template <class T>
StandardForm<T>::StandardForm(Arena& arena, const Layout& layout, Form form)
    : form_(form),
      of_l_(arena, layout),
      of_a_(arena, layout),
      square_(arena.matrix<T>(layout.columns(0).size(),
                              form == Form::ax_lambda_bx ? 0 : layout.columns(0).size())) {}

template <class T>
void StandardForm<T>::reduce(Rank& rank, const BlockColumns<T>& l, const BlockColumns<T>& a) const {
  const Index blocks = a.layout().blocks();
  for (Index k = 0; k < blocks; ++k) {
    const Matrix<T> panel = of_l_.share(rank, l, k);
    form_ == Form::ax_lambda_bx ? divide_step(rank, k, panel, a) : multiply_step(rank, k, panel, a);
    rank.checkpoint(cubic_progress(a.layout(), k));
  }
}

// Blocks are numbered 0 before block k, 1 for it, and 2 after it.
template <class T>
void StandardForm<T>::divide_step(Rank& rank, Index k, Matrix<T> l, const BlockColumns<T>& a) const {
  Queue& queue = rank.queue;
  const Index top = a.layout().columns(k).begin, width = l.columns;
  const Matrix<T> l11 = l.top_left(width, width), l21 = l.rows_from(width);

  // A11 = L11^-1 A11 L11^-H, Y = A21 L11^-H - L21 A11 / 2, and A21 = Y - L21 A11 / 2
  a.for_each({k, k + 1}, Order::any, Access::write, [&](Range, Matrix<T> block) {
    const Matrix<T> a11 = block.top_left(width, width), a21 = block.rows_from(width);
    divide_left(queue, l11, a11);
    divide_right(queue, block, adjoint(l11));
    queue.run<Symmetrize<T>>(a11);
    gemm(queue, -0.5, l21, a11, 1, a21);
    copy(queue, block, of_a_.room(k));
    gemm(queue, -0.5, l21, a11, 1, a21);
  });
  const Matrix<T> y = of_a_.broadcast(rank, k);

  // A22 -= L21 Y^H + Y L21^H
  a.for_each({k + 1, a.layout().blocks()}, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
    const Range own = columns.shifted(-top);
    gemm(queue, -1, l.rows_from(own.begin), adjoint(y.row_range(own)), 1, block);
    gemm(queue, -1, y.rows_from(own.begin), adjoint(l.row_range(own)), 1, block);
  });
  // A10 = L11^-1 A10, and A20 -= L21 A10
  a.for_each({0, k}, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
    const Matrix<T> part = block.rows_from(top - columns.begin), a10 = part.row_range({0, width});
    divide_left(queue, l11, a10);
    gemm(queue, -1, l21, a10, 1, part.rows_from(width));
  });
}

template <class T>
void StandardForm<T>::multiply_step(Rank& rank, Index k, Matrix<T> l, const BlockColumns<T>& a) const {
  Queue& queue = rank.queue;
  const Index top = a.layout().columns(k).begin, width = l.columns;

  // W = [A11 A21^H; A21 A22] [L11; L21]
  const Matrix<T> w = of_a_.room(k);
  fill(queue, w.storage(), T{});
  a.for_each({k, a.layout().blocks()}, Order::any, Access::read, [&](Range columns, Matrix<T> block) {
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

template <class T>
MetricVectors<T>::MetricVectors(Arena& arena, const Layout& layout, Form form, Index slab_width)
    : form_(form),
      relay_(arena, layout, layout.columns(0).size()),
      block_row_(arena.matrix<T>(layout.columns(0).size(), form == Form::bax_lambda_x ? slab_width : 0)) {}

template <class T>
void MetricVectors<T>::apply(Rank& rank, const BlockColumns<T>& l, Matrix<T> x) const {
  Queue& queue = rank.queue;
  relay_.show_blocks(rank, l, [&](Range columns, Matrix<T> panel) {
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
      divide_left(queue, adjoint(l11), x1);
    }
  });
}

EIG_INSTANTIATE_CLASS(StandardForm)
EIG_INSTANTIATE_CLASS(MetricVectors)

}  // namespace eig::impl
