// The communicator for processes on the CPU, and for processes of which some share a card: MPI carries the
// data, through host memory, while the queue stands still.
#pragma once

#include "dist/communicator.hpp"
#include "dist/mpi_group.hpp"

namespace eig::impl {

std::unique_ptr<Communicator> make_mpi_communicator(Device& device, MpiGroup& group,
                                                    const Placement& placement);

}  // namespace eig::impl
