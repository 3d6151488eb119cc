// An operand's form, in cuBLAS's terms.
#pragma once

#include "blas/gemm.hpp"
#include "device/cuda/gpu.hpp"

namespace eig::impl {

template <class T>
cublasOperation_t operation(const Operand<T>& x) {
  if (!x.is_adjoint) return CUBLAS_OP_N;
  return kIsComplex<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
}

}  // namespace eig::impl
