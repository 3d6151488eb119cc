#include "backend/memory_limits.hpp"

#include <unistd.h>

#include <array>

#include "backend/cgroups.hpp"

namespace eig::impl {

namespace {

struct CgroupFiles {
  std::array<const char*, 2> limits;
  const char* usage;
  std::array<const char*, 2> cached;  // Keys of memory.stat, for pages of files, which the kernel can drop.
};
// Beyond memory.high a process is not killed, but slowed to a crawl.
constexpr CgroupFiles kCgroup2{
    {"memory.max", "memory.high"}, "memory.current", {"inactive_file ", "active_file "}};
constexpr CgroupFiles kCgroup1{{"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
                               "memory.usage_in_bytes",
                               {"total_inactive_file ", "total_active_file "}};

}  // namespace

Index free_host_bytes_under(const std::filesystem::path& root) {
  const auto available_kib = read_number(root / "proc/meminfo", "MemAvailable:");
  Index room = available_kib ? *available_kib * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const auto& [folder, is_version_2] : cgroups_under(root, "memory")) {
    const CgroupFiles& files = is_version_2 ? kCgroup2 : kCgroup1;
    for (const char* name : files.limits) {
      const auto limit = read_number(folder / name);
      if (!limit) continue;
      Index used = read_number(folder / files.usage).value_or(0);
      for (const char* key : files.cached) used -= read_number(folder / "memory.stat", key).value_or(0);
      room = lesser(room, greater(*limit - greater(used, 0), 0));
    }
  }
  return room;
}

Index resident_bytes() { return read_number("/proc/self/status", "VmRSS:").value_or(0) * 1024; }

}  // namespace eig::impl
