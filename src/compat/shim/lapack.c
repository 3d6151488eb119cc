/* libeigmg_lapack: LAPACK's drivers, under their Fortran names. */
#include <ctype.h>
#include <stdio.h>

#include "compat/shim/shim.h"

const char library_name[] = "libeigmg_lapack", solver_file[] = EIGMG_SERIAL_SOLVER;

/* The program's own error handlers, or else its LAPACK's. */
__attribute__((weak, visibility("default"))) void xerbla_(const char* routine, const int32_t* argument,
                                                          size_t length);
__attribute__((weak, visibility("default"))) void xerbla_64_(const char* routine, const int64_t* argument,
                                                             size_t length);

static void report_illegal(const struct eigmg_routine* routine, int64_t number) {
  char name[32];
  const size_t length = (size_t)snprintf(name, sizeof name, "%-6s", routine->name);
  for (size_t k = 0; k < length; ++k) name[k] = (char)toupper(name[k]);
  if (routine->integer_bytes == sizeof(int32_t) && xerbla_ != NULL) {
    xerbla_(name, &(int32_t){(int32_t)number}, length);
  } else if (routine->integer_bytes == sizeof(int64_t) && xerbla_64_ != NULL) {
    xerbla_64_(name, &number, length);
  } else {
    fprintf(stderr, "eigmg: argument %d of %s is illegal\n", (int)number, routine->name);
  }
}

static void drive(struct site* site, void* const* arguments) {
  const enum eigmg_answer answer = route_whole(site, arguments);
  if (answer == EIGMG_FORWARD) eigmg_call_fortran(site->replaced.function, arguments);
  if (answer == EIGMG_ILLEGAL) report_illegal(&site->routine, -integer_argument(site, arguments, "info"));
}

/* clang-format off */
#define SUBSET " vl vu il iu abstol m w z ldz"
#define WORK(IF_COMPLEX) " work lwork" IF_COMPLEX(" rwork")
#define ALL_WORK(IF_COMPLEX) " work lwork" IF_COMPLEX(" rwork lrwork") " iwork liwork"

#define EV(C) " jobz uplo n a lda w" WORK(C) " info"
#define EVD(C) " jobz uplo n a lda w" ALL_WORK(C) " info"
#define EVX(C) " jobz range uplo n a lda" SUBSET WORK(C) " iwork ifail info"
#define EVR(C) " jobz range uplo n a lda" SUBSET " isuppz" ALL_WORK(C) " info"
#define GV(C) " itype jobz uplo n a lda b ldb w" WORK(C) " info"
#define GVD(C) " itype jobz uplo n a lda b ldb w" ALL_WORK(C) " info"
#define GVX(C) " itype jobz range uplo n a lda b ldb" SUBSET WORK(C) " iwork ifail info"

#define DRIVER(prefix, name, suffix, type, Int, signature) \
  FORTRAN_ROUTINE(prefix##name##suffix, #name, type, Int, EIGMG_LAPACK, signature, drive)

#define DRIVERS(prefix, xsy, suffix, type, Int, C)           \
  DRIVER(prefix, xsy##ev, suffix, type, Int, EV(C))          \
  DRIVER(prefix, xsy##evd, suffix, type, Int, EVD(C))        \
  DRIVER(prefix, xsy##evx, suffix, type, Int, EVX(C))        \
  DRIVER(prefix, xsy##evr, suffix, type, Int, EVR(C))        \
  DRIVER(prefix, xsy##gv, suffix, type, Int, GV(C))          \
  DRIVER(prefix, xsy##gvd, suffix, type, Int, GVD(C))        \
  DRIVER(prefix, xsy##gvx, suffix, type, Int, GVX(C))        \
  DRIVER(prefix, xsy##ev_2stage, suffix, type, Int, EV(C))   \
  DRIVER(prefix, xsy##evd_2stage, suffix, type, Int, EVD(C)) \
  DRIVER(prefix, xsy##evx_2stage, suffix, type, Int, EVX(C)) \
  DRIVER(prefix, xsy##evr_2stage, suffix, type, Int, EVR(C)) \
  DRIVER(prefix, xsy##gv_2stage, suffix, type, Int, GV(C))

#define LAPACK(prefix, suffix, Int)               \
  DRIVERS(prefix, ssy, suffix, 's', Int, REAL)    \
  DRIVERS(prefix, dsy, suffix, 'd', Int, REAL)    \
  DRIVERS(prefix, che, suffix, 'c', Int, COMPLEX) \
  DRIVERS(prefix, zhe, suffix, 'z', Int, COMPLEX)

LAPACK(, _, int32_t)
LAPACK(, _64_, int64_t)
/* The names in the OpenBLAS that the wheels of SciPy and NumPy carry. */
LAPACK(scipy_, _, int32_t)
LAPACK(scipy_, _64_, int64_t)
/* clang-format on */
