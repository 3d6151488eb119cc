#include "backend/host.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

namespace eig::impl {

namespace {

using Path = std::filesystem::path;

constexpr Index kHugePage = Index{2} << 20;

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
  const char *root, *limit, *usage, *reclaimable;
};
constexpr CgroupFiles kCgroup2{"/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "};
constexpr CgroupFiles kCgroup1{"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                               "total_inactive_file "};

// The least room under the limits of a group and of its ancestors.
Index room_in_cgroup(const CgroupFiles& files, Path group, Index room) {
  for (;; group = group.parent_path()) {
    const Path folder = files.root / group.relative_path();
    if (const auto limit = read_number(folder / files.limit)) {
      const Index used = read_number(folder / files.usage).value_or(0) -
                         read_number(folder / "memory.stat", files.reclaimable).value_or(0);
      room = lesser(room, greater(*limit - greater(used, 0), 0));
    }
    if (!group.has_relative_path()) return room;
  }
}

}  // namespace

Index free_host_bytes() {
  const auto available_kib = read_number("/proc/meminfo", "MemAvailable:");
  Index room = available_kib ? *available_kib * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) room = room_in_cgroup(kCgroup2, group, room);
    if (line.find(":memory:") != std::string::npos) room = room_in_cgroup(kCgroup1, group, room);
  }
  return room;
}

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(greater(std::thread::hardware_concurrency(), 1));
}

Memory allocate_host(Index bytes) {
  const bool huge = bytes >= 4 * kHugePage;
  const auto size = static_cast<std::size_t>(greater(bytes, 1));
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : 256, size) != 0) {
    fail_for_memory(ErrorCode::host_memory, "on the host", bytes, free_host_bytes());
  }
  if (huge) madvise(memory, size, MADV_HUGEPAGE);  // Only a hint; it doubles the speed of the first touch.
  return {static_cast<std::byte*>(memory), std::free};
}

}  // namespace eig::impl
