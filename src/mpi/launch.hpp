// What the programs look up in libeigmg_mpi, which they load only when a launcher has started them.
#pragma once

#include "dist/processes.hpp"

namespace eig::impl {

// Starts MPI, and gives all processes of the job. MPI ends when the last reference to them does.
extern "C" EIGMG_EXPORT void eigmg_internal_join_job(std::shared_ptr<Processes>& job);

}  // namespace eig::impl
