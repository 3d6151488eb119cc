#include "blas/cuda/large_tiles.hpp"
#include "blas/cuda/operation.hpp"
#include "blas/gemm_engine.hpp"
#include "blas/triangular.hpp"
#include "core/by_type.hpp"

namespace eig::impl {

namespace {

template <class T>
auto* native(T* x) {
  using Native = decltype(by_type<std::remove_const_t<T>>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Native, Native>*>(x);
}

}  // namespace

template <class T>
void Gemm<T>::gpu(const Gpu& gpu) const {
  if constexpr (std::is_same_v<T, double>) {
    if (multiply_in_large_tiles(gpu, *this)) return;
  }
  check(by_type<T>(cublasSgemm_64, cublasDgemm_64, cublasCgemm_64, cublasZgemm_64)(
            gpu.blas, operation(a), operation(b), c.rows, c.columns, a.columns(), native(&alpha),
            native(a.matrix.data), a.matrix.ld, native(b.matrix.data), b.matrix.ld, native(&beta),
            native(c.data), c.ld),
        "gemm");
}

void Gemm3m::gpu(const Gpu& gpu) const {
  const auto& [alpha, a, b, beta, c] = product;
  check(cublasZgemm3m_64(gpu.blas, operation(a), operation(b), c.rows, c.columns, a.columns(), native(&alpha),
                         native(a.matrix.data), a.matrix.ld, native(b.matrix.data), b.matrix.ld,
                         native(&beta), native(c.data), c.ld),
        "gemm3m");
}

template <class T>
void SolveLower<T>::gpu(const Gpu& gpu) const {
  const T one = 1;
  check(by_type<T>(cublasStrsm_64, cublasDtrsm_64, cublasCtrsm_64, cublasZtrsm_64)(
            gpu.blas, from_left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, operation(l),
            CUBLAS_DIAG_NON_UNIT, b.rows, b.columns, native(&one), native(l.matrix.data), l.matrix.ld,
            native(b.data), b.ld),
        "trsm");
}

EIG_INSTANTIATE_GPU(Gemm)
EIG_INSTANTIATE_GPU(SolveLower)

}  // namespace eig::impl
