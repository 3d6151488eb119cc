/* The solver's library with MPI is built for one family of it, and would crash on another's handles. */
#pragma once

#include <stdio.h>

#include "compat/shim/shim.h"

/* Returns whether the program has that family, and says once if not. Nearly all others share MPICH's
 * interface. */
static inline bool has_own_mpi(void) {
  static atomic_bool has_spoken;
  if ((find_function("ompi_mpi_comm_world") != NULL) == EIGMG_FOR_OPEN_MPI) return true;
  if (!atomic_exchange(&has_spoken, true))
    fprintf(stderr, "eigmg: %s takes no calls, because it was built for another MPI than the program's\n",
            library_name);
  return false;
}
