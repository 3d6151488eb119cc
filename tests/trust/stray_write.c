// Preloaded, it gives cuBLAS an illegal address for the result of a product. The certificate's products,
// which have 8 columns, are spared.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

typedef int Gemm(void*, int, int, int64_t, int64_t, int64_t, const double*, const double*, int64_t,
                 const double*, int64_t, const double*, double*, int64_t);

int cublasDgemm_v2_64(void* handle, int op_a, int op_b, int64_t m, int64_t n, int64_t k, const double* alpha,
                      const double* a, int64_t lda, const double* b, int64_t ldb, const double* beta,
                      double* c, int64_t ldc) {
  Gemm* const real = (Gemm*)dlsym(RTLD_NEXT, "cublasDgemm_v2_64");
  return real(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, n > 8 ? (double*)4096 : c, ldc);
}
