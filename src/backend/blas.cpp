#include "backend/blas.hpp"

#include "backend/entrywise.hpp"

namespace eig::impl {

template <class T>
void gemm(Queue& queue, double alpha, std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b,
          double beta, Matrix<T> c, Index largest) {
  expect(a.rows() == c.rows && b.columns() == c.columns && a.columns() == b.rows(),
         "a product's shapes agree");
  const Range m{0, c.rows}, n{0, c.columns}, k{0, a.columns()};
  if (c.empty() || (k.empty() && beta == 1)) return;
  if (k.empty() && beta == 0) return fill(queue, c, T{});

  // Halve the dimension that runs along the columns of an operand that is too large.
  const auto too_large = [&](Matrix<T> x) { return x.columns > 1 && x.storage().size > largest; };
  if (too_large(c) || (too_large(b.matrix) && !b.is_adjoint)) {
    for (const Range half : {n.share(0, 2), n.share(1, 2)}) {
      gemm(queue, alpha, a, b.block(k, half), beta, c.column_range(half), largest);
    }
  } else if (too_large(a.matrix) && a.is_adjoint) {
    for (const Range half : {m.share(0, 2), m.share(1, 2)}) {
      gemm(queue, alpha, a.block(half, k), b, beta, c.row_range(half), largest);
    }
  } else if (too_large(a.matrix) || too_large(b.matrix)) {
    gemm(queue, alpha, a.block(m, k.share(0, 2)), b.block(k.share(0, 2), n), beta, c, largest);
    gemm(queue, alpha, a.block(m, k.share(1, 2)), b.block(k.share(1, 2), n), 1, c, largest);
  } else {
    queue.admit(a.matrix, b.matrix);
    queue.run<Gemm<T>>(convert<T>(alpha), a, b, convert<T>(beta), c);
  }
}

#define EIG_GEMM_FOR(T) \
  template void gemm<T>(Queue&, double, Operand<T>, Operand<T>, double, Matrix<T>, Index);
EIG_FOR_EACH_SCALAR(EIG_GEMM_FOR)

}  // namespace eig::impl
