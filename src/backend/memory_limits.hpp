// What the kernel says about this process's memory.
#pragma once

#include <filesystem>

#include "eig/error.hpp"

namespace eig::impl {

// free_host_bytes(), by the folders proc and sys of `root`.
Index free_host_bytes_under(const std::filesystem::path& root);

Index resident_bytes();

}  // namespace eig::impl
