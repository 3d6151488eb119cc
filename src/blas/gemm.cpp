#include "blas/gemm.hpp"

#include "blas/emulation.hpp"
#include "device/entrywise.hpp"

namespace eig::impl {

namespace {

// cuBLAS is a fifth slower in double if a column has an odd length. From this many products on, it pays to
// give the last entry a call of its own.
constexpr double kWorthPeeling = 1e9;
// Converting the operands costs more than emulation saves if any size is below this.
constexpr Index kLeastEmulatedSize = 32;

}  // namespace

template <class T>
void gemm(Queue& queue, double alpha, std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b,
          double beta, Matrix<T> c, Index largest) {
  expect(a.rows() == c.rows && b.columns() == c.columns && a.columns() == b.rows(),
         "a product's shapes agree");
  const Range m{0, c.rows}, n{0, c.columns}, k{0, a.columns()};
  if (c.empty() || (k.empty() && beta == 1)) return;
  if (k.empty() && beta == 0) return fill(queue, c, T{});

  // Halve the dimension that runs along the columns of an operand that is too large.
  const auto too_large = [&](Matrix<T> x) { return spans_more_than(x, largest); };
  const bool peels = std::is_same_v<T, double> && queue.gpu() != nullptr &&
                     static_cast<double>(c.rows * c.columns) * static_cast<double>(k.end) >= kWorthPeeling;
  const Emulation& emulation = queue.emulation;
  const bool emulates = !kIsSingle<T> && emulation.workspace.size > 0 &&
                        lesser(lesser(m.end, n.end), k.end) >= kLeastEmulatedSize;
  // A product whose workspace does not fit is halved along its longest side.
  const bool overflows =
      emulates && emulation_bytes(m.end, n.end, k.end, kIsComplex<T>) > emulation.workspace.size;
  const Index longest = overflows ? greater(greater(m.end, n.end), k.end) : 0;
  const auto is_odd = [&](Range along) { return peels && !emulates && along.end > 1 && along.end % 2 == 1; };
  if (too_large(c) || (too_large(b.matrix) && !b.is_adjoint) || n.end == longest) {
    for (const Range half : {n.share(0, 2), n.share(1, 2)}) {
      gemm(queue, alpha, a, b.block(k, half), beta, c.column_range(half), largest);
    }
  } else if ((too_large(a.matrix) && a.is_adjoint) || m.end == longest) {
    for (const Range half : {m.share(0, 2), m.share(1, 2)}) {
      gemm(queue, alpha, a.block(half, k), b, beta, c.row_range(half), largest);
    }
  } else if (too_large(a.matrix) || too_large(b.matrix) || overflows) {
    gemm(queue, alpha, a.block(m, k.share(0, 2)), b.block(k.share(0, 2), n), beta, c, largest);
    gemm(queue, alpha, a.block(m, k.share(1, 2)), b.block(k.share(1, 2), n), 1, c, largest);
  } else if (is_odd(m)) {
    for (const Range part : {Range{0, m.end - 1}, Range{m.end - 1, m.end}}) {
      gemm(queue, alpha, a.block(part, k), b, beta, c.row_range(part), largest);
    }
  } else if (is_odd(k)) {
    const Range most{0, k.end - 1}, last{k.end - 1, k.end};
    gemm(queue, alpha, a.block(m, most), b.block(most, n), beta, c, largest);
    gemm(queue, alpha, a.block(m, last), b.block(last, n), 1, c, largest);
  } else {
    queue.admit(a.matrix, b.matrix);
    if (emulates) {
      queue.admit(c);
      return queue.run<EmulatedGemm<T>>(Gemm<T>{convert<T>(alpha), a, b, convert<T>(beta), c}, emulation);
    }
    queue.run<Gemm<T>>(convert<T>(alpha), a, b, convert<T>(beta), c);
  }
}

#define EIG_BLAS_FOR(T) \
  template void gemm<T>(Queue&, double, Operand<T>, Operand<T>, double, Matrix<T>, Index);
EIG_FOR_EACH_SCALAR(EIG_BLAS_FOR)

}  // namespace eig::impl
