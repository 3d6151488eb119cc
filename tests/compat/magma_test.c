/* A MAGMA program, built for each integer width. With the path of the stand-in library as its argument, it
 * tests the handing on of calls instead. */
#include <dlfcn.h>
#include <magma_v2.h>

#include "support/c_checks.h"

static Array a_array, w_array, b_array;
static void *const a = &a_array, *const w = &w_array, *const b = &b_array;

#define REAL(...)
#define COMPLEX(...) __VA_ARGS__,

/* Every driver of one type, after a query and MAGMA's allocation calls. */
#define DRIVERS(x, xsy, T, r, R, IF_COMPLEX)                                                                 \
  static void x##_drivers(magma_int_t ngpu) {                                                                \
    const char type = #x[0];                                                                                 \
    T size, *work;                                                                                           \
    R rsize = 1, *rwork;                                                                                     \
    magma_int_t lwork, lrwork, liwork, *iwork, info, m = 0;                                                  \
    magma_##xsy##evd_m(ngpu, MagmaVec, MagmaLower, N, NULL, LD, NULL, &size, -1,                             \
                       IF_COMPLEX(&rsize, -1) & liwork, -1, &info);                                          \
    lwork = (magma_int_t)value(type, &size, 0), lrwork = (magma_int_t)rsize;                                 \
    CHECK(info == 0 && magma_##x##malloc_pinned(&work, (size_t)lwork) == MAGMA_SUCCESS);                     \
    CHECK(magma_##r##malloc_cpu(&rwork, (size_t)lrwork) == 0 &&                                              \
          magma_imalloc_cpu(&iwork, (size_t)liwork) == 0);                                                   \
                                                                                                             \
    fill(type, a, matrix_a, 'L');                                                                            \
    CHECK(magma_##xsy##evd(MagmaVec, MagmaLower, N, a, LD, w, WORK(IF_COMPLEX)) == 0);                       \
    CHECK(solves(type, identity, N, w, a));                                                                  \
    fill(type, a, matrix_a, 'U');                                                                            \
    CHECK(magma_##xsy##evd_m(ngpu, MagmaVec, MagmaUpper, N, a, LD, w, WORK(IF_COMPLEX)) == 0);               \
    CHECK(solves(type, identity, N, w, a));                                                                  \
    const R third = (R)value(type, w, 2), top = (R)(value(type, w, N - 3) + value(type, w, N - 2)) / 2;      \
                                                                                                             \
    fill(type, a, matrix_a, 'L');                                                                            \
    magma_##xsy##evdx_m(ngpu, MagmaVec, MagmaRangeI, MagmaLower, N, a, LD, 0, 0, 3, 8, &m, w,                \
                        WORK(IF_COMPLEX));                                                                   \
    CHECK(info == 0 && m == 6 && solves(type, identity, 6, w, a) && fabs(value(type, w, 0) - third) < 1e-4); \
    fill(type, a, matrix_a, 'L');                                                                            \
    magma_##xsy##evdx_getworksize(N, magma_get_parallel_numthreads(), 1, &lwork,                             \
                                  IF_COMPLEX(&lrwork) & liwork);                                             \
    magma_##xsy##evdx_2stage_m(ngpu, MagmaVec, MagmaRangeV, MagmaLower, N, a, LD, top, 99, 0, 0, &m, w,      \
                               WORK(IF_COMPLEX));                                                            \
    CHECK(info == 0 && m == 2 && solves(type, identity, 2, w, a));                                           \
    fill(type, a, matrix_a, 'L'), fill(type, b, matrix_b, 'L');                                              \
    magma_##xsy##gvd_m(ngpu, 1, MagmaVec, MagmaLower, N, a, LD, b, LD, w, WORK(IF_COMPLEX));                 \
    CHECK(info == 0 && solves(type, matrix_b, N, w, a) && factors_b(type, b, 'L'));                          \
    fill(type, a, matrix_a, 'U'), fill(type, b, matrix_b, 'U');                                              \
    magma_##xsy##gvdx(1, MagmaVec, MagmaRangeI, MagmaUpper, N, a, LD, b, LD, 0, 0, 1, 4, &m, w,              \
                      WORK(IF_COMPLEX));                                                                     \
    CHECK(info == 0 && m == 4 && solves(type, matrix_b, 4, w, a) && factors_b(type, b, 'U'));                \
    fill(type, a, matrix_a, 'L'), set_entry(type, fill(type, b, matrix_b, 'L'), 2, 2, -1);                   \
    CHECK(magma_##xsy##gvd(1, MagmaNoVec, MagmaLower, N, a, LD, b, LD, w, WORK(IF_COMPLEX)) == N + 3);       \
    CHECK(magma_##xsy##gvd_m(ngpu, 4, MagmaVec, MagmaLower, N, a, LD, b, LD, w, WORK(IF_COMPLEX)) == -1);    \
                                                                                                             \
    /* Argument numbers do not count ngpu. */                                                                \
    CHECK(magma_##xsy##evd_m(ngpu, MagmaVec, (magma_uplo_t)123, N, a, LD, w, WORK(IF_COMPLEX)) == -2);       \
    CHECK(magma_##xsy##evdx(MagmaVec, MagmaRangeI, MagmaLower, N, a, LD, 0, 0, 0, 1, &m, w,                  \
                            WORK(IF_COMPLEX)) == -9);                                                        \
    --lwork;                                                                                                 \
    CHECK(magma_##xsy##evd_m(ngpu, MagmaVec, MagmaLower, N, a, LD, w, WORK(IF_COMPLEX)) == -8);              \
    CHECK(magma_##xsy##evdx_2stage(MagmaVec, MagmaRangeAll, MagmaLower, N, a, LD, 0, 0, 0, 0, &m, w,         \
                                   WORK(IF_COMPLEX)) == -14);                                                \
    CHECK(magma_free_pinned(work) == 0 && magma_free_cpu(rwork) == 0 && magma_free_cpu(iwork) == 0);         \
  }
#define WORK(IF_COMPLEX) work, lwork, IF_COMPLEX(rwork, lrwork) iwork, liwork, &info

DRIVERS(s, ssy, float, s, float, REAL)
DRIVERS(d, dsy, double, d, double, REAL)
DRIVERS(c, che, magmaFloatComplex, s, float, COMPLEX)
DRIVERS(z, zhe, magmaDoubleComplex, d, double, COMPLEX)

static magma_int_t values_on(magma_int_t ngpu, char filled) {
  double work[2 * N + N * 64];
  magma_int_t iwork, info;
  const magma_int_t lwork = 2 * N + N * magma_get_dsytrd_nb(N);
  return magma_dsyevd_m(ngpu, MagmaNoVec, MagmaLower, N, fill('d', a, matrix_a, filled), LD, w, work, lwork,
                        &iwork, 1, &info);
}

static void failures(void) {
  CHECK(values_on(1, 'L') == MAGMA_SUCCESS && values_on(1, 'U') == MAGMA_ERR_NAN);
  CHECK(values_on(0, 'L') == MAGMA_ERR_ILLEGAL_VALUE && values_on(999, 'L') == MAGMA_ERR_ILLEGAL_VALUE);
  setenv("EIGMG_DEVICE_MEMORY", "100", 1);
  CHECK(values_on(1, 'L') == MAGMA_ERR_DEVICE_ALLOC);
  unsetenv("EIGMG_DEVICE_MEMORY");
  void* array = a;
  CHECK(magma_malloc_cpu(&array, (size_t)1 << 62) == MAGMA_ERR_HOST_ALLOC && array == NULL);

  double size = 0;
  magma_int_t count, info;
  magma_dsyevd(MagmaVec, MagmaLower, 40000, NULL, 40000, NULL, &size, -1, &count, -1, &info);
  CHECK(info == 0 && size == 1);
}

void magmaf_dsyevdx_m_(const magma_int_t* ngpu, const char* jobz, const char* range, const char* uplo,
                       const magma_int_t* n, double* a, const magma_int_t* lda, const double* vl,
                       const double* vu, const magma_int_t* il, const magma_int_t* iu, magma_int_t* m,
                       double* w, double* work, const magma_int_t* lwork, magma_int_t* iwork,
                       const magma_int_t* liwork, magma_int_t* info);

/* Unlike LAPACK's, MAGMA's range of values has both of its ends. */
static void fortran_range(void) {
  const magma_int_t one = 1, three = 3, room = 99;
  const double vl = 2, vu = 4;
  double diagonal[] = {1, 0, 0, 0, 2, 0, 0, 0, 4}, values[3], work[99];
  magma_int_t m = 0, iwork[99], info = 1;
  magmaf_dsyevdx_m_(&one, "n", "V", "L", &three, diagonal, &three, &vl, &vu, &one, &one, &m, values, work,
                    &room, iwork, &room, &info);
  CHECK(info == 0 && m == 2 && values[0] == 2 && values[1] == 4);
}

static void handing_on(const char* stand_in) {
  CHECK(dlopen(stand_in, RTLD_NOW) != NULL && magma_init() == 77 && values_on(2, 'L') == 79);
  setenv("EIGMG_MIN_N", "0", 1);
  CHECK(values_on(1, 'L') == MAGMA_SUCCESS);
}

int main(int argc, char** argv) {
  if (argc > 1) return handing_on(argv[1]), 0;
  CHECK(magma_init() == MAGMA_SUCCESS && magma_num_gpus() == 1);
  magma_setdevice(0);
  magma_queue_t queue = NULL;
  magma_queue_create(0, &queue);
  const double start = magma_sync_wtime(queue);
  failures();
  fortran_range();
  magma_queue_sync(queue);
  CHECK(queue != NULL && magma_wtime() > start);
  magma_queue_destroy(queue);
  magma_device_t devices[MagmaMaxGPUs];
  magma_int_t ngpu = 0;
  magma_getdevices(devices, 2, &ngpu);
  if (ngpu == 0) {
    setenv("EIGMG_BACKEND", "cpu", 1);
    ngpu = 2;
  }
  s_drivers(ngpu);
  d_drivers(ngpu);
  c_drivers(ngpu);
  z_drivers(ngpu);
  return magma_finalize() != MAGMA_SUCCESS;
}
