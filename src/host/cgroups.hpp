// The control groups that limit this process, as the folders proc and sys of some root describe them.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/scalar.hpp"

namespace eig::impl {

struct Cgroup {
  std::filesystem::path folder;
  bool is_version_2;
};

// Returns the process's groups for a controller, with their ancestors.
std::vector<Cgroup> cgroups_under(const std::filesystem::path& root, const std::string& controller);

// Returns the number that follows `key` at the start of a line; with no key, the file's first word.
std::optional<Index> read_number(const std::filesystem::path& path, const std::string& key = "");

// Returns how many of `cores` the quotas of processor time can keep busy, rounded up.
int cores_in_quota(const std::filesystem::path& root, int cores);

}  // namespace eig::impl
