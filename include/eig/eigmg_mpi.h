/* libeigmg_mpi for C: a solver whose ranks are the processes of an MPI communicator. See docs/guide/mpi.md.
 */
#pragma once

#include <mpi.h>

#include "eig/eigmg.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a solver with one rank in each process. This call, each solve and eigmg_destroy are collective, and a
 * solve gives every rank the same status and message. Returns null if memory is short, if MPI is not running,
 * or if the communicator is null or an intercommunicator. */
EIGMG_EXPORT eigmg_solver* eigmg_mpi_create(MPI_Comm communicator);
/* Works as eigmg_mpi_create does, on a Fortran handle of the communicator. */
EIGMG_EXPORT eigmg_solver* eigmg_mpi_create_fortran(MPI_Fint communicator);

#ifdef __cplusplus
}
#endif
