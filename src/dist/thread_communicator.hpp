// The communicator for CPU ranks, and for GPU ranks of which some share a card.
//
// A rank reads another's memory by copies alone, ordered by events. The hosts meet to hand over views and
// events, but never wait for a queue.
#pragma once

#include "dist/communicator.hpp"

namespace eig::impl {

// One for each device. The devices are those of all ranks, in rank order.
Communicators make_thread_communicators(const Devices& devices, HostGroup& group, const Placement& placement);

}  // namespace eig::impl
