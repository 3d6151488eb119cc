#include "generalized/triangular.hpp"

#include "backend/entrywise.hpp"

namespace eig::impl {

namespace {

// The halves of a triangle's order, as a substitution takes them.
std::pair<Range, Range> halves(Index order, bool forward) {
  const Range head = Range{0, order}.share(0, 2), tail{head.end, order};
  return forward ? std::pair{head, tail} : std::pair{tail, head};
}

}  // namespace

template <class T>
void divide_left(Queue& queue, std::type_identity_t<Operand<T>> l, Matrix<T> b, Index largest) {
  if (b.empty()) return;
  if (spans_more_than(l.matrix, largest)) {
    // b1 = l11^-1 b1, and b2 = l22^-1 (b2 - l21 b1)
    const auto [one, two] = halves(b.rows, !l.is_adjoint);
    divide_left(queue, l.block(one, one), b.row_range(one), largest);
    gemm(queue, -1, l.block(two, one), b.row_range(one), 1, b.row_range(two), largest);
    divide_left(queue, l.block(two, two), b.row_range(two), largest);
  } else if (spans_more_than(b, largest)) {
    for (const Index half : {0, 1})
      divide_left(queue, l, b.column_range(Range{0, b.columns}.share(half, 2)), largest);
  } else {
    queue.admit(l.matrix);
    queue.run<SolveLower<T>>(l, b, true);
  }
}

template <class T>
void divide_right(Queue& queue, Matrix<T> b, std::type_identity_t<Operand<T>> l, Index largest) {
  if (b.empty()) return;
  if (spans_more_than(l.matrix, largest) || spans_more_than(b, largest)) {
    // b1 = b1 l11^-1, and b2 = (b2 - b1 l12) l22^-1
    const auto [one, two] = halves(b.columns, l.is_adjoint);
    divide_right(queue, b.column_range(one), l.block(one, one), largest);
    gemm(queue, -1, b.column_range(one), l.block(one, two), 1, b.column_range(two), largest);
    divide_right(queue, b.column_range(two), l.block(two, two), largest);
  } else {
    queue.admit(l.matrix);
    queue.run<SolveLower<T>>(l, b, false);
  }
}

template <class T>
void factor_square(Queue& queue, Matrix<T> a, Index first, Vector<int> minor) {
  constexpr Index kLeaf = CholeskyLeaf<T>::kOrder;
  if (a.rows <= kLeaf) return queue.run<CholeskyLeaf<T>>(a, narrow(first, "a column"), minor);
  const Range head{0, round_up(a.rows / 2, kLeaf)}, tail{head.end, a.rows};
  const Matrix<T> below = a.block(tail, head);
  factor_square(queue, a.block(head, head), first, minor);
  divide_right(queue, below, adjoint(a.block(head, head)));
  gemm(queue, -1, below, adjoint(below), 1, a.block(tail, tail));
  factor_square(queue, a.block(tail, tail), first + head.end, minor);
  fill(queue, a.block(head, tail), T{});
}

template <class T>
void CholeskyLeaf<T>::cpu() const {
  for (Index k = 0; k < a.rows; ++k) {
    const Real<T> pivot = real(a(k, k)), root = std::sqrt(pivot);
    if (!(pivot > 0) && minor[0] == 0) minor[0] = first + static_cast<int>(k) + 1;
    for (Index i = 0; i < k; ++i) a(i, k) = T{};
    a(k, k) = root;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) = a(i, k) / root;
    for (Index j = k + 1; j < a.rows; ++j) {
      for (Index i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * conj(a(j, k));
    }
  }
}

#define EIG_TRIANGULAR_FOR(T)                                          \
  template void divide_left<T>(Queue&, Operand<T>, Matrix<T>, Index);  \
  template void divide_right<T>(Queue&, Matrix<T>, Operand<T>, Index); \
  template void factor_square<T>(Queue&, Matrix<T>, Index, Vector<int>);
EIG_FOR_EACH_SCALAR(EIG_TRIANGULAR_FOR)
EIG_INSTANTIATE_CPU(CholeskyLeaf)

}  // namespace eig::impl
