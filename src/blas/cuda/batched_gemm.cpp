#include "blas/gemm.hpp"
#include "core/by_type.hpp"
#include "device/cuda/gpu.hpp"

namespace eig::impl {

template <class R>
void BatchedGemm<R>::gpu(const Gpu& gpu) const {
  const R one = 1;
  check(by_type<R>(cublasSgemmStridedBatched_64, cublasDgemmStridedBatched_64, nullptr, nullptr)(
            gpu.blas, transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, c.rows, c.columns, b.rows, &one,
            a.data, a.ld, a_step, b.data, b.ld, b_step, &beta, c.data, c.ld, c_step, count),
        "gemmStridedBatched");
}

EIG_GPU_FOR(BatchedGemm, float)
EIG_GPU_FOR(BatchedGemm, double)

}  // namespace eig::impl
