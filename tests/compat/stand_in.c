/* In place of a LAPACK with 64-bit integers, of MAGMA and of ELPA: shows that a call has been handed on. */
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum { HANDED_ON = 77 };

EXPORT void dsyev_64_(void* jobz, void* uplo, void* n, void* a, void* lda, void* w, void* work, void* lwork,
                      int64_t* info) {
  *info = HANDED_ON;
}

EXPORT int magma_init(void) { return HANDED_ON; }

EXPORT int magma_dsyevd_m(int ngpu, int jobz, int uplo, int n, void* a, int lda, void* w, void* work,
                          int lwork, void* iwork, int liwork, int* info) {
  return *info = HANDED_ON + ngpu;
}

EXPORT void elpa_eigenvalues_a_h_a_d(void* handle, double* a, double* w, int* status) { *status = HANDED_ON; }
