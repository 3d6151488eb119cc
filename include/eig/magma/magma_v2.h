/* The part of MAGMA's interface that libeigmg_magma provides. All arrays are on the host.
 * With MAGMA_ILP64 or MKL_ILP64 defined, integers have 64 bits: link libeigmg_magma64. */
#pragma once

#include <stddef.h>

#if __has_include(<cuComplex.h>)
#include <cuComplex.h>
typedef cuFloatComplex magmaFloatComplex;
typedef cuDoubleComplex magmaDoubleComplex;
#else
typedef struct {
  float x, y;
} magmaFloatComplex;
typedef struct {
  double x, y;
} magmaDoubleComplex;
#endif

#if defined(MAGMA_ILP64) || defined(MKL_ILP64)
typedef long long magma_int_t;
#else
typedef int magma_int_t;
#endif
typedef magma_int_t magma_device_t;
typedef struct magma_queue* magma_queue_t;
typedef double real_Double_t;

typedef enum { MagmaUpper = 121, MagmaLower = 122 } magma_uplo_t;
typedef enum { MagmaNoVec = 301, MagmaVec = 302 } magma_vec_t;
typedef enum { MagmaRangeAll = 311, MagmaRangeV = 312, MagmaRangeI = 313 } magma_range_t;

#define MagmaMaxGPUs 8

#define MAGMA_SUCCESS 0
#define MAGMA_ERR (-100)
#define MAGMA_ERR_ILLEGAL_VALUE (-104)
#define MAGMA_ERR_HOST_ALLOC (-112)
#define MAGMA_ERR_DEVICE_ALLOC (-113)
#define MAGMA_ERR_UNKNOWN (-116)
#define MAGMA_ERR_NAN (-118)

#define MAGMA_S_REAL(a) (a)
#define MAGMA_D_REAL(a) (a)
#define MAGMA_C_REAL(a) ((a).x)
#define MAGMA_C_IMAG(a) ((a).y)
#define MAGMA_Z_REAL(a) ((a).x)
#define MAGMA_Z_IMAG(a) ((a).y)

static inline magmaFloatComplex MAGMA_C_MAKE(float real, float imaginary) {
  const magmaFloatComplex made = {real, imaginary};
  return made;
}
static inline magmaDoubleComplex MAGMA_Z_MAKE(double real, double imaginary) {
  const magmaDoubleComplex made = {real, imaginary};
  return made;
}

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

magma_int_t magma_init(void);
magma_int_t magma_finalize(void);
void magma_print_environment(void);
const char* magma_strerror(magma_int_t error);
real_Double_t magma_wtime(void);

/* Returns MAGMA_NUM_GPUS, or else 1, but at most the number of GPUs. */
magma_int_t magma_num_gpus(void);
magma_int_t magma_get_parallel_numthreads(void);
void magma_getdevices(magma_device_t* devices, magma_int_t size, magma_int_t* count);
/* These get and set the calling thread's CUDA device, which a solve on one GPU uses. */
void magma_getdevice(magma_device_t* device);
void magma_setdevice(magma_device_t device);

/* No routine here puts work on a queue. */
void magma_queue_create_internal(magma_device_t device, magma_queue_t* queue, const char* function,
                                 const char* file, int line);
void magma_queue_sync_internal(magma_queue_t queue, const char* function, const char* file, int line);
void magma_queue_destroy_internal(magma_queue_t queue, const char* function, const char* file, int line);
#define magma_queue_create(device, queue) \
  magma_queue_create_internal(device, queue, __func__, __FILE__, __LINE__)
#define magma_queue_sync(queue) magma_queue_sync_internal(queue, __func__, __FILE__, __LINE__)
#define magma_queue_destroy(queue) magma_queue_destroy_internal(queue, __func__, __FILE__, __LINE__)
real_Double_t magma_sync_wtime(magma_queue_t queue);

/* The solver has pinned buffers of its own, so both of these give ordinary memory. */
magma_int_t magma_malloc_cpu(void** array, size_t bytes);
magma_int_t magma_malloc_pinned(void** array, size_t bytes);
magma_int_t magma_free_cpu(void* array);
magma_int_t magma_free_pinned_internal(void* array, const char* function, const char* file, int line);
#define magma_free_pinned(array) magma_free_pinned_internal(array, __func__, __FILE__, __LINE__)

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot be parenthesized here. */

/* Defines magma_dmalloc_cpu, magma_dmalloc_pinned and the like. */
#define EIGMG_MAGMA_ALLOCATORS(x, T)                                         \
  static inline magma_int_t magma_##x##malloc_cpu(T** array, size_t n) {     \
    return magma_malloc_cpu((void**)array, n * sizeof(T));                   \
  }                                                                          \
  static inline magma_int_t magma_##x##malloc_pinned(T** array, size_t n) {  \
    return magma_malloc_pinned((void**)array, n * sizeof(T));                \
  }

EIGMG_MAGMA_ALLOCATORS(i, magma_int_t)
EIGMG_MAGMA_ALLOCATORS(s, float)
EIGMG_MAGMA_ALLOCATORS(d, double)
EIGMG_MAGMA_ALLOCATORS(c, magmaFloatComplex)
EIGMG_MAGMA_ALLOCATORS(z, magmaDoubleComplex)

/* The drivers' parameters, for entries of type T whose real type is R. COMPLEX is one of these two. */
#define EIGMG_MAGMA_REAL(...)
#define EIGMG_MAGMA_COMPLEX(...) __VA_ARGS__,

#define EIGMG_MAGMA_WORK(T, R, COMPLEX)                                                                \
  T* work, magma_int_t lwork, COMPLEX(R* rwork, magma_int_t lrwork) magma_int_t* iwork,                \
  magma_int_t liwork, magma_int_t* info
#define EIGMG_MAGMA_EVD(T, R, COMPLEX)                                                                 \
  magma_vec_t jobz, magma_uplo_t uplo, magma_int_t n, T* a, magma_int_t lda, R* w,                     \
  EIGMG_MAGMA_WORK(T, R, COMPLEX)
#define EIGMG_MAGMA_EVDX(T, R, COMPLEX)                                                                \
  magma_vec_t jobz, magma_range_t range, magma_uplo_t uplo, magma_int_t n, T* a, magma_int_t lda,      \
  R vl, R vu, magma_int_t il, magma_int_t iu, magma_int_t* m, R* w, EIGMG_MAGMA_WORK(T, R, COMPLEX)
#define EIGMG_MAGMA_GVD(T, R, COMPLEX)                                                                 \
  magma_int_t itype, magma_vec_t jobz, magma_uplo_t uplo, magma_int_t n, T* a, magma_int_t lda, T* b,  \
  magma_int_t ldb, R* w, EIGMG_MAGMA_WORK(T, R, COMPLEX)
#define EIGMG_MAGMA_GVDX(T, R, COMPLEX)                                                                \
  magma_int_t itype, magma_vec_t jobz, magma_range_t range, magma_uplo_t uplo, magma_int_t n, T* a,    \
  magma_int_t lda, T* b, magma_int_t ldb, R vl, R vu, magma_int_t il, magma_int_t iu, magma_int_t* m,  \
  R* w, EIGMG_MAGMA_WORK(T, R, COMPLEX)

#define EIGMG_MAGMA_DRIVERS(xsy, T, R, COMPLEX)                                                        \
  magma_int_t magma_##xsy##evd(EIGMG_MAGMA_EVD(T, R, COMPLEX));                                        \
  magma_int_t magma_##xsy##evd_m(magma_int_t ngpu, EIGMG_MAGMA_EVD(T, R, COMPLEX));                    \
  magma_int_t magma_##xsy##evdx(EIGMG_MAGMA_EVDX(T, R, COMPLEX));                                      \
  magma_int_t magma_##xsy##evdx_m(magma_int_t ngpu, EIGMG_MAGMA_EVDX(T, R, COMPLEX));                  \
  magma_int_t magma_##xsy##evdx_2stage(EIGMG_MAGMA_EVDX(T, R, COMPLEX));                               \
  magma_int_t magma_##xsy##evdx_2stage_m(magma_int_t ngpu, EIGMG_MAGMA_EVDX(T, R, COMPLEX));           \
  magma_int_t magma_##xsy##gvd(EIGMG_MAGMA_GVD(T, R, COMPLEX));                                        \
  magma_int_t magma_##xsy##gvd_m(magma_int_t ngpu, EIGMG_MAGMA_GVD(T, R, COMPLEX));                    \
  magma_int_t magma_##xsy##gvdx(EIGMG_MAGMA_GVDX(T, R, COMPLEX));                                      \
  magma_int_t magma_##xsy##gvdx_m(magma_int_t ngpu, EIGMG_MAGMA_GVDX(T, R, COMPLEX));                  \
  magma_int_t magma_##xsy##gvdx_2stage(EIGMG_MAGMA_GVDX(T, R, COMPLEX));                               \
  magma_int_t magma_##xsy##gvdx_2stage_m(magma_int_t ngpu, EIGMG_MAGMA_GVDX(T, R, COMPLEX));           \
  magma_int_t magma_get_##xsy##trd_nb(magma_int_t n);                                                  \
  void magma_##xsy##evdx_getworksize(magma_int_t n, magma_int_t threads, magma_int_t wantz,            \
                                     magma_int_t* lwork, COMPLEX(magma_int_t* lrwork) magma_int_t* liwork);

EIGMG_MAGMA_DRIVERS(ssy, float, float, EIGMG_MAGMA_REAL)
EIGMG_MAGMA_DRIVERS(dsy, double, double, EIGMG_MAGMA_REAL)
EIGMG_MAGMA_DRIVERS(che, magmaFloatComplex, float, EIGMG_MAGMA_COMPLEX)
EIGMG_MAGMA_DRIVERS(zhe, magmaDoubleComplex, double, EIGMG_MAGMA_COMPLEX)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
