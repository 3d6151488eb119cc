// What the host has to give.
#pragma once

#include "backend/device.hpp"

namespace eig::impl {

// Memory that can be had without swapping, within the limits of this process's container.
Index free_host_bytes();

// Cores that this process may run on.
int usable_cores();

// Aligned to 256 bytes and not initialized.
Memory allocate_host(Index bytes);

}  // namespace eig::impl
