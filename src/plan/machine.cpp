#include "plan/machine.hpp"

#include "core/error.hpp"
#include "host/scratch_file.hpp"

namespace eig::impl {

void Machine::refuse(Index needed, const std::string& remedy) const {
  if (address_space) address_space->refuse(address_space->ranks * (host_share + needed));
  if (budget_is_host)
    fail_for_memory(ErrorCode::host_memory, "on the host", needed * ranks, device_budget * ranks, remedy);
  fail_for_memory(ErrorCode::device_memory, ranks > 1 ? "on each rank's device" : "on the device", needed,
                  device_budget, remedy);
}

void Machine::refuse_disk(const std::string& scratch, Index needed) const {
  const ScratchDirectory directory(scratch);
  directory.require_usable(scratch_error);
  directory.refuse(needed, disk_budget);
}

}  // namespace eig::impl
