#include "generalized/factor_square.hpp"

#include "device/entrywise.hpp"

namespace eig::impl {

template <class T>
void factor_square(Queue& queue, Matrix<T> a, Index first, Vector<int> minor) {
  constexpr Index kLeaf = CholeskyLeaf<T>::kOrder;
  if (a.rows <= kLeaf) return queue.run<CholeskyLeaf<T>>(a, narrow(first, "a column"), minor);
  const Range head{0, round_up(a.rows / 2, kLeaf)}, tail{head.end, a.rows};
  const Matrix<T> below = a.block(tail, head);
  factor_square(queue, a.block(head, head), first, minor);
  solve_right(queue, below, adjoint(a.block(head, head)));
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

#define EIG_FACTOR_FOR(T) template void factor_square<T>(Queue&, Matrix<T>, Index, Vector<int>);
EIG_FOR_EACH_SCALAR(EIG_FACTOR_FOR)
EIG_INSTANTIATE_CPU(CholeskyLeaf)

}  // namespace eig::impl
