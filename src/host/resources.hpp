// What the host has to give.
#pragma once

#include <functional>
#include <memory>

#include "core/error.hpp"
#include "core/views.hpp"

namespace eig::impl {

// An allocation on the host or on a device.
using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

// Memory that can be had without swapping, within the limits of this process and of its container.
Index free_host_bytes();

// How much host memory it will take to write all of an array. Pages that were never written count as free.
Index untouched_bytes(Matrix<std::byte> array);

// Cores that this thread may run on, within the quota that its container had at the first call.
int usable_cores();

// As many threads as there are usable cores, or fewer if they would crowd a limited address space.
int usable_threads();

// Aligned to 256 bytes and not initialized.
Memory allocate_host(Index bytes);

// Makes the pages of new memory, on all cores.
void touch_pages(Vector<std::byte> memory);

}  // namespace eig::impl
