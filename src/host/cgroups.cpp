#include "host/cgroups.hpp"

#include <fstream>

#include "core/error.hpp"

namespace eig::impl {

std::vector<Cgroup> cgroups_under(const std::filesystem::path& root, const std::string& controller) {
  std::vector<Cgroup> found;
  std::ifstream lines(root / "proc/self/cgroup");
  // Each line is number:controllers:group. Version 2 names no controllers.
  for (std::string number, controllers, name;
       std::getline(std::getline(std::getline(lines, number, ':'), controllers, ':'), name);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 &&
        concatenate(',', controllers, ',').find(concatenate(',', controller, ',')) == std::string::npos)
      continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (is_version_2 ? "" : controller);
    for (std::filesystem::path group = name;; group = group.parent_path()) {
      found.push_back({mount / group.relative_path(), is_version_2});
      if (!group.has_relative_path()) break;
    }
  }
  return found;
}

std::optional<Index> read_number(const std::filesystem::path& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    Index number = 0;
    if (line.starts_with(key) && std::istringstream(line.substr(key.size())) >> number) return number;
  }
  return std::nullopt;
}

// Without a quota, version 1 says -1 and version 2 "max".
int cores_in_quota(const std::filesystem::path& root, int cores) {
  for (const auto& [folder, is_version_2] : cgroups_under(root, "cpu")) {
    Index quota = 0, period = 0;
    if (is_version_2) {
      std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
      quota = read_number(folder / "cpu.cfs_quota_us").value_or(0);
      period = read_number(folder / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) cores = static_cast<int>(lesser(cores, ceil_div(quota, period)));
  }
  return cores;
}

}  // namespace eig::impl
