// Which device each process takes, and what carries the data between them.
#pragma once

#include "dist/team.hpp"

namespace eig::impl {

// Collective. `candidates` are the GPUs that the processes of this machine take in turn; none for the CPU.
// By default NCCL carries the data if every process has a GPU of its own.
// The result's `seats` are the same on all ranks, so all or none of them find that a spec has changed.
TeamSpec seat_processes(const std::shared_ptr<Processes>& processes, const std::vector<int>& candidates,
                        std::optional<bool> over_nccl);

}  // namespace eig::impl
