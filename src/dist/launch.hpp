// Starting the ranks of this process, and stopping them all when one fails.
#pragma once

#include "dist/rank.hpp"

namespace eig::impl {

// Returns a device for each rank of this process.
Devices open_devices(const Placement& placement, int process);

// Runs `body` on every rank, and serves Rank::on_caller meanwhile. A process's only rank runs on this thread.
// The first exception of any rank stops them all and is thrown here. Either way no queue has work left on
// return, so device memory can then be freed safely; `body` itself must not free any.
void run_ranks(HostGroup& group, const Placement& placement, const Communicators& communicators,
               const std::function<void(Rank&)>& body);

// Ends the ranks' connections through NCCL.
void disconnect(const Communicators& communicators) noexcept;

}  // namespace eig::impl
