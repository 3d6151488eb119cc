// The communicator for ranks on distinct GPUs, whether they are threads or processes.
#pragma once

#include "dist/communicator.hpp"
#include "dist/nccl.hpp"

namespace eig::impl {

// Returns one for each device. Each connects in its first run, and again in the run after a failure. Call
// abort() before destroying one.
Communicators make_nccl_communicators(const NcclTable& table, const Devices& devices, HostGroup& group,
                                      const Placement& placement);

}  // namespace eig::impl
