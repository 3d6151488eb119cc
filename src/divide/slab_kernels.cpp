#include "divide/slab_kernels.hpp"

namespace eig::impl {

template <class R>
void BatchedGemm<R>::cpu() const {
  const auto down = [](Matrix<R> x, Index rows) { return x.row_range(Range{0, x.rows}.shifted(rows)); };
  for (Index k = 0; k < count; ++k) {
    Gemm<R>{1, {down(a, k * a_step), transpose_a}, down(b, k * b_step), beta, down(c, k * c_step)}.cpu();
  }
}

EIG_CPU_FOR(BatchedGemm, float)
EIG_CPU_FOR(BatchedGemm, double)

}  // namespace eig::impl
