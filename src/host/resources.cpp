#include "host/resources.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "host/cgroups.hpp"
#include "host/memory_limits.hpp"
#include "host/thread_pool.hpp"

namespace eig::impl {

namespace {

constexpr Index kHugePage = Index{2} << 20;
constexpr Index kSampledColumns = 256;
// Helper threads take at most one part in so many of what the process may still map.
constexpr Index kThreadsInRoom = 8;

Index page_bytes() { return sysconf(_SC_PAGESIZE); }

// A mapped file's pages are written back when memory runs short, unless the file is itself in memory.
bool maps_a_file(const void* address) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t begin = 0, end = 0;
    char dash = 0;
    std::string mode;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> mode;
    if (at < begin || at >= end) continue;
    return mode.ends_with('s') && line.find(" /dev/") == std::string::npos &&
           line.find(" /memfd:") == std::string::npos;
  }
  return false;
}

// Estimates the share of an array's pages that exist, from a sample of its columns.
double share_in_memory(Matrix<std::byte> array) {
  const Index samples = lesser(array.columns, kSampledColumns), page = page_bytes();
  Index found = 0, pages = 0;
  for (Index k = 0; k < samples; ++k) {
    std::byte* const top = array.at(0, (2 * k + 1) * array.columns / (2 * samples));
    const auto before = static_cast<Index>(reinterpret_cast<std::uintptr_t>(top)) % page;
    std::vector<unsigned char> states(static_cast<std::size_t>(ceil_div(before + array.rows, page)));
    if (mincore(top - before, static_cast<std::size_t>(before + array.rows), states.data()) != 0) return 0;
    found += std::count_if(states.begin(), states.end(), [](unsigned char state) { return state % 2 == 1; });
    pages += std::ssize(states);
  }
  return share_of(found, pages);
}

}  // namespace

Index free_host_bytes() { return lesser(free_host_bytes_under("/"), mappable_bytes()); }

// A page that was only read seems to exist, and in some sandboxes all do; the resident size bounds that
// error.
Index untouched_bytes(Matrix<std::byte> array) {
  if (array.empty() || maps_a_file(array.data)) return 0;
  const Index bytes = array.rows * array.columns;
  return bytes -
         lesser(static_cast<Index>(share_in_memory(array) * static_cast<double>(bytes)), resident_bytes());
}

int usable_cores() {
  // A static with an initializer has a lock, which a forked child could inherit while it is held.
  static constinit std::atomic<int> quota = 0;
  if (quota == 0) quota = cores_in_quota("/", std::numeric_limits<int>::max());
  cpu_set_t cores;
  const Index allowed = sched_getaffinity(0, sizeof cores, &cores) == 0
                            ? CPU_COUNT(&cores)
                            : greater(std::thread::hardware_concurrency(), 1);
  return static_cast<int>(lesser(allowed, quota));
}

int usable_threads() {
  const Index helpers = mappable_bytes() / kThreadsInRoom / (thread_stack_bytes() + kMallocArenaBytes);
  return static_cast<int>(lesser(usable_cores(), 1 + helpers));
}

Memory allocate_host(Index bytes) {
  const bool huge = bytes >= 4 * kHugePage;
  const auto size = static_cast<std::size_t>(greater(bytes, 1));
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : 256, size) != 0) {
    fail_for_memory(ErrorCode::host_memory, "on the host", bytes, free_host_bytes());
  }
  if (huge) madvise(memory, size, MADV_HUGEPAGE);  // This hint doubles the speed of the first touch.
  return {static_cast<std::byte*>(memory), std::free};
}

void touch_pages(Vector<std::byte> memory) {
  const int cores = usable_threads();
  const Index page = page_bytes();
  ThreadPool(cores).run(cores, [&](Index k) {
    const Vector<std::byte> share = memory.slice(Range{0, memory.size}.share(k, cores));
    for (Index i = 0; i < share.size; i += page) share[i] = std::byte{0};
  });
}

}  // namespace eig::impl
