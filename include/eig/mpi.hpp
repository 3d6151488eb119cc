// libeigmg_mpi: a solver whose ranks are the processes of an MPI communicator. See docs/guide/mpi.md.
#pragma once

#include <mpi.h>

#include "eig/eig.hpp"

namespace eig {

/// Returns the processes of a communicator, which then talk on a duplicate of it. This call is collective.
EIGMG_EXPORT Processes mpi_processes(MPI_Comm communicator);

/// Makes a solver with one rank in each process. This call and all of the solver's are collective: they
/// succeed on every rank, or throw the same Error on every rank. MPI is called from the calling thread alone.
/// Arrays are given by Input::block_cyclic and Output::block_cyclic. Callbacks serve each rank's own columns.
EIGMG_EXPORT Solver mpi_solver(MPI_Comm communicator, const Options& options = {});

}  // namespace eig
