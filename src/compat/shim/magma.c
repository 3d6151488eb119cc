/* libeigmg_magma: MAGMA's drivers, for C and for Fortran. It is compiled once for each width of magma_int_t.
 */
#include <stdio.h>

#include "compat/shim/shim.h"
#include "eig/magma/magma_v2.h"

const char library_name[] = "libeigmg_magma", solver_file[] = EIGMG_SERIAL_SOLVER;

/* This makes MAGMA's formulas, such as 2 n + n nb, no smaller than the sizes that the solver checks. */
enum { BLOCK_SIZE = 32 };

static bool is_answered(struct site* site, void* const* arguments) {
  const enum eigmg_answer answer = route_whole(site, arguments);
  if (answer == EIGMG_ILLEGAL) {
    fprintf(stderr, "eigmg: argument %d of %s is illegal\n", (int)-integer_argument(site, arguments, "info"),
            site->routine.name);
  }
  return answer != EIGMG_FORWARD;
}

static void drive_fortran(struct site* site, void* const* arguments) {
  if (!is_answered(site, arguments)) eigmg_call_fortran(site->replaced.function, arguments);
}

/* A size that is too large to count is 1, as in a driver's own query. */
static magma_int_t counted(double size) { return size <= INT32_MAX ? (magma_int_t)size : 1; }

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and lists cannot be parenthesized here. */

/* Each driver's arguments. N marks a number that is passed by value, and A an array. */
#define WORK(N, A, C) A(work) N(lwork) C(A(rwork) N(lrwork)) A(iwork) N(liwork)
#define SUBSET(N, A) N(vl) N(vu) N(il) N(iu) A(m)
#define EVD(N, A, C) N(jobz) N(uplo) N(n) A(a) N(lda) A(w) WORK(N, A, C)
#define EVDX(N, A, C) N(jobz) N(range) N(uplo) N(n) A(a) N(lda) SUBSET(N, A) A(w) WORK(N, A, C)
#define GVD(N, A, C) N(itype) N(jobz) N(uplo) N(n) A(a) N(lda) A(b) N(ldb) A(w) WORK(N, A, C)
#define GVDX(N, A, C) N(itype) N(jobz) N(range) N(uplo) N(n) A(a) N(lda) A(b) N(ldb) SUBSET(N, A) A(w) WORK(N, A, C)
#define ONE_GPU(N)
#define GPUS(N) N(ngpu)

#define NAME(x) " " #x
#define ITSELF(x) x,
#define ADDRESS(x) &x,

#define DRIVER(name, type, C, FIRST, LIST, ...)                                                        \
  magma_int_t magma_##name(__VA_ARGS__) {                                                              \
    SITE("magma_" #name, "magma_" #name, type, magma_int_t, EIGMG_MAGMA,                               \
         FIRST(NAME) LIST(NAME, NAME, C) " info");                                                     \
    if (is_answered(&site, (void*[]){FIRST(ADDRESS) LIST(ADDRESS, ITSELF, C) info})) return *info;     \
    return ((__typeof__(&magma_##name))site.replaced.function)(FIRST(ITSELF) LIST(ITSELF, ITSELF, C) info); \
  }                                                                                                    \
  FORTRAN_ROUTINE(magmaf_##name##_, "magmaf_" #name, type, magma_int_t, EIGMG_MAGMA_FORTRAN,           \
                  FIRST(NAME) LIST(NAME, NAME, C) " info", drive_fortran)

/* Defines a driver, and its form for several GPUs. */
#define BOTH(name, type, C, LIST, ...)                \
  DRIVER(name, type, C, ONE_GPU, LIST, __VA_ARGS__)   \
  DRIVER(name##_m, type, C, GPUS, LIST, magma_int_t ngpu, __VA_ARGS__)

#define DRIVERS(xsy, type, T, R, C)                                                                    \
  BOTH(xsy##evd, type, C, EVD, EIGMG_MAGMA_EVD(T, R, EIGMG_MAGMA_##C))                                 \
  BOTH(xsy##evdx, type, C, EVDX, EIGMG_MAGMA_EVDX(T, R, EIGMG_MAGMA_##C))                              \
  BOTH(xsy##evdx_2stage, type, C, EVDX, EIGMG_MAGMA_EVDX(T, R, EIGMG_MAGMA_##C))                       \
  BOTH(xsy##gvd, type, C, GVD, EIGMG_MAGMA_GVD(T, R, EIGMG_MAGMA_##C))                                 \
  BOTH(xsy##gvdx, type, C, GVDX, EIGMG_MAGMA_GVDX(T, R, EIGMG_MAGMA_##C))                              \
  BOTH(xsy##gvdx_2stage, type, C, GVDX, EIGMG_MAGMA_GVDX(T, R, EIGMG_MAGMA_##C))                       \
  magma_int_t magma_get_##xsy##trd_nb(magma_int_t n) {                                                 \
    LEAVE_TO_REPLACED(magma_get_##xsy##trd_nb, n);                                                     \
    return BLOCK_SIZE;                                                                                 \
  }                                                                                                    \
  void magma_##xsy##evdx_getworksize(magma_int_t n, magma_int_t threads, magma_int_t wantz,            \
                                     magma_int_t* lwork, C(magma_int_t* lrwork,) magma_int_t* liwork) { \
    const double order = (double)n, squares = wantz != 0 ? 2 * order * order : 0;                      \
    if (squares <= INT32_MAX) {                                                                        \
      LEAVE_TO_REPLACED(magma_##xsy##evdx_getworksize, n, threads, wantz, lwork, C(lrwork,) liwork);   \
    }                                                                                                  \
    *lwork = counted(sizeof(T) == sizeof(R) ? 1 + 6 * order + squares : 2 * order + squares / 2 + (wantz == 0)); \
    C(*lrwork = counted(1 + 5 * order + squares);)                                                     \
    *liwork = counted(3 + 5 * order);                                                                  \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

DRIVERS(ssy, 's', float, float, REAL)
DRIVERS(dsy, 'd', double, double, REAL)
DRIVERS(che, 'c', magmaFloatComplex, float, COMPLEX)
DRIVERS(zhe, 'z', magmaDoubleComplex, double, COMPLEX)
/* clang-format on */
