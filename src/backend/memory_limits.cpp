#include "backend/memory_limits.hpp"

#include <unistd.h>

#include <array>
#include <fstream>
#include <optional>

#include "core/error.hpp"

namespace eig::impl {

namespace {

using Path = std::filesystem::path;

// The number that follows `key` at the start of a line; with no key, the file's first word.
std::optional<Index> read_number(const Path& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    Index number = 0;
    if (line.starts_with(key) && std::istringstream(line.substr(key.size())) >> number) return number;
  }
  return std::nullopt;
}

struct CgroupFiles {
  const char* mount;
  std::array<const char*, 2> limits;
  const char* usage;
  std::array<const char*, 2> cached;  // Keys of memory.stat, for pages of files, which the kernel can drop.
};
// Beyond memory.high a process is not killed, but slowed to a crawl.
constexpr CgroupFiles kCgroup2{
    "sys/fs/cgroup", {"memory.max", "memory.high"}, "memory.current", {"inactive_file ", "active_file "}};
constexpr CgroupFiles kCgroup1{"sys/fs/cgroup/memory",
                               {"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
                               "memory.usage_in_bytes",
                               {"total_inactive_file ", "total_active_file "}};

// The least room under the limits of a group and of its ancestors.
Index room_in_cgroup(const Path& root, const CgroupFiles& files, Path group, Index room) {
  for (;; group = group.parent_path()) {
    const Path folder = root / files.mount / group.relative_path();
    for (const char* name : files.limits) {
      const auto limit = read_number(folder / name);
      if (!limit) continue;
      Index used = read_number(folder / files.usage).value_or(0);
      for (const char* key : files.cached) used -= read_number(folder / "memory.stat", key).value_or(0);
      room = lesser(room, greater(*limit - greater(used, 0), 0));
    }
    if (!group.has_relative_path()) return room;
  }
}

}  // namespace

Index free_host_bytes_under(const Path& root) {
  const auto available_kib = read_number(root / "proc/meminfo", "MemAvailable:");
  Index room = available_kib ? *available_kib * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is number:controllers:group. Version 2 names no controllers.
  for (std::string number, controllers, group;
       std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), group);) {
    if (controllers.empty()) room = room_in_cgroup(root, kCgroup2, group, room);
    if (concatenate(',', controllers, ',').find(",memory,") != std::string::npos)
      room = room_in_cgroup(root, kCgroup1, group, room);
  }
  return room;
}

Index resident_bytes() { return read_number("/proc/self/status", "VmRSS:").value_or(0) * 1024; }

}  // namespace eig::impl
