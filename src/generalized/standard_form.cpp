#include "generalized/standard_form.hpp"

#include "blas/triangular.hpp"
#include "generalized/look_ahead.hpp"

namespace eig::impl {

template <class T>
StandardForm<T>::StandardForm(Arena& arena, const Distribution& dist, Form form)
    : form_(form),
      of_l_(arena, dist, true),
      of_a_(arena, dist, form == Form::ax_lambda_bx),
      square_(
          arena.matrix<T>(dist.columns(0).size(), form == Form::ax_lambda_bx ? 0 : dist.columns(0).size())) {}

template <class T>
void StandardForm<T>::reduce(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& a) const {
  form_ == Form::ax_lambda_bx ? solve(rank, l, a) : multiply(rank, l, a);
}

// Blocks are numbered 0 before block k, 1 for it, and 2 after it.
template <class T>
void StandardForm<T>::solve(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& a) const {
  Queue& queue = rank.queue;
  const Distribution& dist = a.distribution();
  // A11 = L11^-1 A11 L11^-H, Y = A21 L11^-H - L21 A11 / 2, and A21 = Y - L21 A11 / 2
  const auto prepare = [&](Index k) {
    of_l_.fetch(queue, l, k);
    a.for_each({k, k + 1}, Order::any, Access::write, [&](Range, Matrix<T> block) {
      const Index width = block.columns;
      const Matrix<T> l11 = of_l_.buffer_for(k).top_left(width, width),
                      l21 = of_l_.buffer_for(k).rows_from(width);
      const Matrix<T> a11 = block.top_left(width, width), a21 = block.rows_from(width);
      solve_left(queue, l11, a11);
      solve_right(queue, block, adjoint(l11));
      queue.run<Symmetrize<T>>(a11);
      gemm(queue, -0.5, l21, a11, 1, a21);
      copy(queue, block, of_a_.buffer_for(k));
      gemm(queue, -0.5, l21, a11, 1, a21);
    });
  };
  const auto send = [&](Index k, Queue& lane) {
    of_l_.broadcast(rank.communicator, lane, k);
    of_a_.broadcast(rank.communicator, lane, k);
  };
  const auto update = [&](Index k, Range blocks) {
    const Matrix<T> panel = of_l_.buffer_for(k), y = of_a_.buffer_for(k);
    const Index top = dist.columns(k).begin, width = panel.columns;
    a.for_each(blocks, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
      if (const Range own = columns.shifted(-top); own.begin > 0) {
        // A22 -= L21 Y^H + Y L21^H
        gemm(queue, -1, panel.rows_from(own.begin), adjoint(y.row_range(own)), 1, block);
        gemm(queue, -1, y.rows_from(own.begin), adjoint(panel.row_range(own)), 1, block);
      } else {
        // A10 = L11^-1 A10, and A20 -= L21 A10
        const Matrix<T> part = block.rows_from(top - columns.begin), a10 = part.row_range({0, width});
        solve_left(queue, panel.top_left(width, width), a10);
        gemm(queue, -1, panel.rows_from(width), a10, 1, part.rows_from(width));
      }
    });
  };
  run_with_look_ahead(rank, dist, {prepare, send, update, [](Index) { return true; }});
}

// The next block column of L travels while W is formed, and W is summed while A10 is.
template <class T>
void StandardForm<T>::multiply(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& a) const {
  Queue& queue = rank.queue;
  const Distribution& dist = a.distribution();
  for (Index k = 0; k < dist.blocks(); ++k) {
    const Matrix<T> panel = k == 0 || rank.count == 1 ? of_l_.share(rank, l, k) : of_l_.buffer_for(k);
    const Index top = dist.columns(k).begin, width = panel.columns;
    if (rank.count > 1 && k + 1 < dist.blocks()) {
      of_l_.fetch(queue, l, k + 1);
      // The sum below comes after this in the side queue, so one wait serves both.
      static_cast<void>(rank.aside([&](Queue& side) { of_l_.broadcast(rank.communicator, side, k + 1); }));
    }

    // W = [A11 A21^H; A21 A22] [L11; L21]
    const Matrix<T> w = of_a_.buffer_for(k);
    fill(queue, w.storage(), T{});
    a.for_each({k, dist.blocks()}, Order::any, Access::read, [&](Range columns, Matrix<T> block) {
      const Range own = columns.shifted(-top);
      gemm(queue, 1, block, panel.row_range(own), 1, w.rows_from(own.begin));
      gemm(queue, 1, adjoint(block.rows_from(block.columns)), panel.rows_from(own.end), 1, w.row_range(own));
    });
    const Event summed = rank.aside([&](Queue& side) { rank.communicator.all_reduce(side, w.storage()); });

    // A10 = [L11; L21]^H [A10; A20]
    a.for_each({0, k}, Order::any, Access::write, [&](Range columns, Matrix<T> block) {
      const Matrix<T> part = block.rows_from(top - columns.begin),
                      a10 = square_.top_left(width, block.columns);
      gemm(queue, 1, adjoint(panel), part, 0, a10);
      copy(queue, a10, part.row_range({0, width}));
    });
    queue.wait(summed);
    // A11 = [L11; L21]^H W, and A21 = W2
    a.for_each({k, k + 1}, Order::any, Access::write, [&](Range, Matrix<T> block) {
      gemm(queue, 1, adjoint(panel), w, 0, block.top_left(width, width));
      queue.run<Symmetrize<T>>(block.top_left(width, width));
      copy(queue, w.rows_from(width), block.rows_from(width));
    });
    rank.progress(cubic_progress(dist, k));
  }
}

EIG_INSTANTIATE_CLASS(StandardForm)

}  // namespace eig::impl
