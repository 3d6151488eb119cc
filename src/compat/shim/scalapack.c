/* libeigmg_scalapack: ScaLAPACK's drivers, on the processes of the caller's grid. */
#include "compat/shim/own_mpi.h"

const char library_name[] = "libeigmg_scalapack", solver_file[] = EIGMG_MPI_SOLVER;

/* Nothing here calls these by name. But a program that links BLACS statically exports only what a shared
 * library refers to. */
#pragma GCC visibility push(default)
__attribute__((weak)) void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
__attribute__((weak)) void Cigsum2d(int context, const char* scope, const char* topology, int m, int n,
                                    int* a, int lda, int row, int column);
__attribute__((weak)) void Cblacs_get(void);
__attribute__((weak)) void Cblacs2sys_handle(void);
#pragma GCC visibility pop
__attribute__((used)) static void* const exported[] = {Cblacs_gridinfo, Cigsum2d, Cblacs_get,
                                                       Cblacs2sys_handle};

/* The processes may differ in their environment, their GPUs and their files, but must all go the same way. */
static bool all_want(struct site* site, void* const* arguments) {
  static struct replaced grid_info = {.symbol = "Cblacs_gridinfo"}, sum = {.symbol = "Cigsum2d"};
  if (find_replaced(&site->replaced) == NULL) return true;
  if (find_replaced(&grid_info) == NULL || find_replaced(&sum) == NULL) return false;
  const int context = ((const int*)argument(site, arguments, "desca"))[1];
  int rows = -1, columns = -1, row = -1, column = -1;
  ((__typeof__(&Cblacs_gridinfo))grid_info.function)(context, &rows, &columns, &row, &column);
  if (rows < 1) return false;
  const int64_t n = integer_argument(site, arguments, "n");
  int refusals = !seems_large(EIGMG_SCALAPACK, n) || !has_own_mpi() || open_solver() == NULL;
  ((__typeof__(&Cigsum2d))sum.function)(context, "All", " ", 1, 1, &refusals, 1, -1, -1);
  return refusals == 0;
}

static void drive(struct site* site, void* const* arguments) {
  if (route(site, arguments, all_want(site, arguments)) == EIGMG_FORWARD)
    eigmg_call_fortran(site->replaced.function, arguments);
}

/* clang-format off */
#define A " uplo n a ia ja desca"
#define Z " z iz jz descz"
#define WORK(IF_COMPLEX) " work lwork" IF_COMPLEX(" rwork lrwork")
#define EXPERT(C) " vl vu il iu abstol m nz w orfac" Z WORK(C) " iwork liwork ifail iclustr gap info"

#define DRIVER(name, type, signature) FORTRAN_ROUTINE(name##_, #name, type, int32_t, EIGMG_SCALAPACK, signature, drive)

#define DRIVERS(pxsy, type, C)                                                                     \
  DRIVER(pxsy##ev, type, " jobz" A " w" Z WORK(C) " info")                                         \
  DRIVER(pxsy##evd, type, " jobz" A " w" Z WORK(C) " iwork liwork info")                           \
  DRIVER(pxsy##evr, type, " jobz range" A " vl vu il iu m nz w" Z WORK(C) " iwork liwork info")    \
  DRIVER(pxsy##evx, type, " jobz range" A EXPERT(C))                                               \
  DRIVER(pxsy##gvx, type, " itype jobz range" A " b ib jb descb" EXPERT(C))

DRIVERS(pssy, 's', REAL)
DRIVERS(pdsy, 'd', REAL)
DRIVERS(pche, 'c', COMPLEX)
DRIVERS(pzhe, 'z', COMPLEX)
/* clang-format on */
