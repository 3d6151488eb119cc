// What the kernel says about this process's memory.
#pragma once

#include <filesystem>

#include "eig/error.hpp"

namespace eig::impl {

// Returns the memory that can be had without swapping, as the folders proc and sys of `root` tell it.
Index free_host_bytes_under(const std::filesystem::path& root);

Index resident_bytes();

// Bytes of the process's mappings, touched or not, as `ulimit -v` and `ulimit -d` count them.
struct Mappings {
  static constexpr Index kUnlimited = Index{1} << 52;
  Index all, data;

  [[nodiscard]] bool any_is_finite() const { return all < kUnlimited || data < kUnlimited; }
};

// These four use no heap, and work before the libraries' constructors have run.
Mappings mapping_limits();
Mappings mapped_bytes();
// Returns how much more the limits let the process map.
Index mappable_bytes();
// Returns the size of a new thread's stack, with its guard.
Index thread_stack_bytes();

// glibc's malloc reserves this much address space for a thread that allocates.
constexpr Index kMallocArenaBytes = Index{64} << 20;

}  // namespace eig::impl
