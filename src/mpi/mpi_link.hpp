// The processes of an MPI communicator.
#pragma once

#include <mpi.h>

#include "dist/processes.hpp"

namespace eig::impl {

// Between MPI_Init and MPI_Finalize.
bool mpi_is_running();

// Collective. They talk on a duplicate of the communicator.
EIGMG_EXPORT std::shared_ptr<Processes> processes_of(MPI_Comm communicator);

}  // namespace eig::impl
