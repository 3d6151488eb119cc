// The resources that a plan may use.
#pragma once

#include <string>

#include "host/address_space.hpp"

namespace eig::impl {

// The ranks, their devices and their budgets.
struct Machine {
  int ranks = 1;
  int sharers = 1;  // Ranks on one device.
  int hosts = 1;
  int cores = 1;
  int multiprocessors = 132;  // A projection assumes those of an H100.
  bool is_gpu = false, fast_fp64 = true, tensor_cores = false;
  bool can_emulate_fp64 = false;
  // Ranks whose devices have the same number here round alike. It is 0 if they may not.
  std::size_t arithmetic = 1;
  bool is_checked = false;  // In checked mode, ranks that share a device act as if each had its own.
  Index link_speed = 1;     // Bytes a second from one GPU to the next, as the options state it.
  Index device_budget = 0, host_allowance = 0;  // Each rank has so many bytes.
  Index disk_budget = 0;                        // All ranks share these bytes.
  // Whether the device's budget is the host's free memory, as by default on the CPU backend.
  bool budget_is_host = false;
  bool is_watched = false;  // Some process has a progress callback.
  // It is set if a limit on the address space sets the device's budget. Each rank then has `host_share` more.
  std::optional<AddressSpace> address_space = std::nullopt;
  Index host_share = 0;
  int scratch_error = 0;  // Why some rank cannot use its scratch directory, as an errno.

  [[noreturn]] void refuse(Index needed, const std::string& remedy = "") const;
  // Throws for a lack of disk space. `scratch` is the option's value.
  [[noreturn]] void refuse_disk(const std::string& scratch, Index needed) const;
};

}  // namespace eig::impl
