#include "host/memory_limits.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <charconv>

#include "host/cgroups.hpp"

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

Mappings mapping_limits() {
  const auto limit_of = [](auto resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return static_cast<Index>(std::min<rlim_t>(limit.rlim_cur, Mappings::kUnlimited));
  };
  return {limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA)};
}

Mappings mapped_bytes() {
  std::array<char, 256> text{};
  if (const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC); file >= 0) {
    if (read(file, text.data(), text.size() - 1) < 0) text.front() = '\0';
    close(file);
  }
  // The first number counts all pages, and the sixth those of data.
  std::array<Index, 6> pages{};
  const char* next = text.data();
  for (Index& count : pages) next = std::from_chars(next, &text.back(), count).ptr + 1;
  return {pages.front() * sysconf(_SC_PAGESIZE), pages.back() * sysconf(_SC_PAGESIZE)};
}

Index mappable_bytes() {
  const Mappings limits = mapping_limits();
  if (!limits.any_is_finite()) return Mappings::kUnlimited;
  const Mappings used = mapped_bytes();
  return greater(lesser(limits.all - used.all, limits.data - used.data), 0);
}

Index thread_stack_bytes() {
  pthread_attr_t defaults;
  std::size_t stack = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  return static_cast<Index>(stack) + sysconf(_SC_PAGESIZE);
}

}  // namespace eig::impl
