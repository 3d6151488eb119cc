// What the host has to give.
#pragma once

#include <functional>
#include <memory>

#include "core/error.hpp"
#include "core/views.hpp"

namespace eig::impl {

// An allocation on the host or on a device.
using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

// Returns the memory that can be had without swapping, within the limits of this process and its container.
Index free_host_bytes();

// Returns how much more host memory it takes to write all of an array: its pages that were never written.
Index untouched_bytes(Matrix<std::byte> array);

// Returns how many cores this thread may run on, within the quota that its container had at the first call.
int usable_cores();

// Returns the number of usable cores, or fewer if so many threads would crowd a limited address space.
int usable_threads();

// The memory is aligned to 256 bytes and not initialized.
Memory allocate_host(Index bytes);

// Faults in the pages of new memory, on all cores.
void touch_pages(Vector<std::byte> memory);

}  // namespace eig::impl
