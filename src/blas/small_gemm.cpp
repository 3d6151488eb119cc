#include "blas/small_gemm.hpp"

namespace eig::impl {

namespace {

// With more multiplications than this, the vendor's tensor cores win. A complex one counts twice.
constexpr double kMostWork = 0x1p24;

}  // namespace

template <class T>
void small_gemm(Queue& queue, double alpha, std::type_identity_t<Operand<T>> a,
                std::type_identity_t<Operand<T>> b, double beta, Matrix<T> c, Condition condition) {
  expect(a.rows() == c.rows && b.columns() == c.columns && a.columns() == b.rows(),
         "a product's shapes agree");
  constexpr Index kTile = SmallGemm<T>::kTile;
  const auto tiled = [](Index size) { return static_cast<double>(round_up(size, kTile)); };
  const double work = tiled(c.rows) * tiled(c.columns) * tiled(a.columns()) * kParts<T>;
  const auto is_huge = [](Matrix<T> x) { return spans_more_than(x, kLargestOperand); };
  // The vendor's BLAS could not skip a product, and has better kernels for a few columns.
  const bool pays = (work <= kMostWork || condition.flag.size > 0) && 2 * c.columns >= kTile &&
                    queue.emulation.workspace.size == 0;
  if (work == 0 || !pays || is_huge(a.matrix) || is_huge(b.matrix) || is_huge(c))
    return gemm(queue, alpha, a, b, beta, c);
  queue.admit(a.matrix, b.matrix, c);
  queue.run<SmallGemm<T>>(Gemm<T>{convert<T>(alpha), a, b, convert<T>(beta), c}, condition);
}

#define EIG_SMALL_GEMM_FOR(T) \
  template void small_gemm<T>(Queue&, double, Operand<T>, Operand<T>, double, Matrix<T>, Condition);
EIG_FOR_EACH_SCALAR(EIG_SMALL_GEMM_FOR)

}  // namespace eig::impl
