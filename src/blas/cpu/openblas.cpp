#include <cblas.h>

#include "blas/triangular.hpp"
#include "core/by_type.hpp"
#include "host/core_lock.hpp"

namespace eig::impl {

namespace {

// CBLAS takes real factors by value and complex ones by address.
template <class T>
auto factor(const T& x) {
  if constexpr (kIsComplex<T>) {
    return &x;
  } else {
    return x;
  }
}

template <class T>
CBLAS_TRANSPOSE operation(const Operand<T>& x) {
  return x.is_adjoint ? CblasConjTrans : CblasNoTrans;
}

}  // namespace

template <class T>
void Gemm<T>::cpu() const {
  const auto lock = lock_cores();
  by_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      CblasColMajor, operation(a), operation(b), narrow(c.rows, "m"), narrow(c.columns, "n"),
      narrow(a.columns(), "k"), factor(alpha), a.matrix.data, narrow(a.matrix.ld, "lda"), b.matrix.data,
      narrow(b.matrix.ld, "ldb"), factor(beta), c.data, narrow(c.ld, "ldc"));
}

template <class T>
void SolveLower<T>::cpu() const {
  const auto lock = lock_cores();
  const T one = 1;
  by_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
      CblasColMajor, from_left ? CblasLeft : CblasRight, CblasLower, operation(l), CblasNonUnit,
      narrow(b.rows, "m"), narrow(b.columns, "n"), factor(one), l.matrix.data, narrow(l.matrix.ld, "lda"),
      b.data, narrow(b.ld, "ldb"));
}

EIG_INSTANTIATE_CPU(Gemm)
EIG_INSTANTIATE_CPU(SolveLower)

}  // namespace eig::impl
