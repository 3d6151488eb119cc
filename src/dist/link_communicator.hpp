// The communicator for processes on the CPU, and for processes of which some share a card: MPI carries the
// data, through host memory, while the queue stands still.
#pragma once

#include "dist/processes.hpp"
#include "dist/team_communicator.hpp"

namespace eig::impl {

std::unique_ptr<TeamCommunicator> make_link_communicator(Device& device, Processes& processes,
                                                         TimeLimit limit);

}  // namespace eig::impl
