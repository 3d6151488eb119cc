/* libeigmg_elpa: the eigensolvers and the Cholesky factorization of ELPA's C interface. */
#include "compat/shim/own_mpi.h"

const char library_name[] = "libeigmg_elpa", solver_file[] = EIGMG_MPI_SOLVER;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): lists cannot be parenthesized here. */

/* Each routine's arguments between the handle and the status. N marks a number, and A an array. */
#define VECTORS(N, A) A(a) A(w) A(z)
#define VALUES(N, A) A(a) A(w)
#define FACTOR(N, A) A(b)
#define GENERALIZED_VECTORS(N, A) A(a) A(b) A(w) A(z) N(decomposed)
#define GENERALIZED_VALUES(N, A) A(a) A(b) A(w) N(decomposed)

#define NAME(x) " " #x
#define ITSELF(x) x,
#define ADDRESS(x) &x,
#define NUMBER(x) int x,
#define ARRAY(x) void* x,

/* Only the solver can have the processes agree on who takes a call, so it sees them all. */
#define ROUTINE(name, type, LIST)                                                                            \
  __attribute__((visibility("default"))) void name(void* handle, LIST(NUMBER, ARRAY) int* info) {            \
    SITE(#name, #name, type, int, EIGMG_ELPA, " handle" LIST(NAME, NAME) " info");                           \
    if (!has_own_mpi() && find_replaced(&site.replaced) == NULL) *info = -1;                                 \
    else if (route(&site, (void*[]){handle, LIST(ADDRESS, ITSELF) info}, has_own_mpi()) == EIGMG_FORWARD)    \
      ((__typeof__(&name))site.replaced.function)(handle, LIST(ITSELF, ITSELF) info);                        \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

#define ROUTINES(suffix, type)                                               \
  ROUTINE(elpa_eigenvectors_a_h_a_##suffix, type, VECTORS)                   \
  ROUTINE(elpa_eigenvalues_a_h_a_##suffix, type, VALUES)                     \
  ROUTINE(elpa_cholesky_a_h_a_##suffix, type, FACTOR)                        \
  ROUTINE(elpa_generalized_eigenvectors_##suffix, type, GENERALIZED_VECTORS) \
  ROUTINE(elpa_generalized_eigenvalues_##suffix, type, GENERALIZED_VALUES)

ROUTINES(f, 's')
ROUTINES(d, 'd')
ROUTINES(fc, 'c')
ROUTINES(dc, 'z')
/* clang-format on */
