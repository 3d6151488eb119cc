#include "blas/triangular.hpp"

namespace eig::impl {

namespace {

// Returns the halves of a triangle's order, in the sequence in which a substitution takes them.
std::pair<Range, Range> halves(Index order, bool forward) {
  const Range head = Range{0, order}.share(0, 2), tail{head.end, order};
  return forward ? std::pair{head, tail} : std::pair{tail, head};
}

}  // namespace

template <class T>
void solve_left(Queue& queue, std::type_identity_t<Operand<T>> l, Matrix<T> b, Index largest) {
  if (b.empty()) return;
  if (spans_more_than(l.matrix, largest)) {
    // b1 = l11^-1 b1, and b2 = l22^-1 (b2 - l21 b1)
    const auto [one, two] = halves(b.rows, !l.is_adjoint);
    solve_left(queue, l.block(one, one), b.row_range(one), largest);
    gemm(queue, -1, l.block(two, one), b.row_range(one), 1, b.row_range(two), largest);
    solve_left(queue, l.block(two, two), b.row_range(two), largest);
  } else if (spans_more_than(b, largest)) {
    for (const Index half : {0, 1})
      solve_left(queue, l, b.column_range(Range{0, b.columns}.share(half, 2)), largest);
  } else {
    queue.admit(l.matrix);
    queue.run<SolveLower<T>>(l, b, true);
  }
}

template <class T>
void solve_right(Queue& queue, Matrix<T> b, std::type_identity_t<Operand<T>> l, Index largest) {
  if (b.empty()) return;
  if (spans_more_than(l.matrix, largest) || spans_more_than(b, largest)) {
    // b1 = b1 l11^-1, and b2 = (b2 - b1 l12) l22^-1
    const auto [one, two] = halves(b.columns, l.is_adjoint);
    solve_right(queue, b.column_range(one), l.block(one, one), largest);
    gemm(queue, -1, b.column_range(one), l.block(one, two), 1, b.column_range(two), largest);
    solve_right(queue, b.column_range(two), l.block(two, two), largest);
  } else {
    queue.admit(l.matrix);
    queue.run<SolveLower<T>>(l, b, false);
  }
}

#define EIG_TRIANGULAR_FOR(T)                                        \
  template void solve_left<T>(Queue&, Operand<T>, Matrix<T>, Index); \
  template void solve_right<T>(Queue&, Matrix<T>, Operand<T>, Index);
EIG_FOR_EACH_SCALAR(EIG_TRIANGULAR_FOR)

}  // namespace eig::impl
