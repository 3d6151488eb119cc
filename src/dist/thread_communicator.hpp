// The communicator for CPU ranks, and for GPU ranks of which some share a card.
//
// A rank reads another's memory by copies alone, ordered by events. The ranks' threads exchange views and
// events at barriers, but never wait for a queue.
#pragma once

#include "dist/communicator.hpp"

namespace eig::impl {

// Returns a communicator for each device. The devices are those of all ranks, in rank order.
Communicators make_thread_communicators(const Devices& devices, HostGroup& group, const Placement& placement);

}  // namespace eig::impl
