#include "host/address_space.hpp"

#include <atomic>
#include <cstdlib>
#include <thread>

#include "host/blas_buffers.hpp"
#include "host/core_lock.hpp"
#include "host/memory_limits.hpp"
#include "host/resources.hpp"

namespace eig::impl {

namespace {

constexpr Index kMiB = Index{1} << 20;
// The slack covers small allocations, the alignment of large ones, and the growth of the caller's stack.
constexpr Index kMappingSlack = 12 * kMiB, kSlackOfRank = 4 * kMiB;
// The heap keeps some of what a call frees. The first call sets that aside, so that the next one fits.
constexpr Index kKeptByHeap = 8 * kMiB;
// glibc keeps this much of the stacks of threads that have ended.
constexpr Index kStackCacheBytes = 40 * kMiB;
// The extras take at most one part in so many of what the overhead leaves.
constexpr Index kExtrasInSpare = 8;

std::atomic<int> most_threads = 0;
std::atomic<bool> has_claimed = false;

// glibc gives each thread an arena of its own, up to this number. The main thread's is not among them.
Index most_arenas() {
  const char* const given = std::getenv("MALLOC_ARENA_MAX");
  const Index count = given != nullptr ? std::atoll(given) : 0;
  return (count > 0 ? count : 8 * Index{std::thread::hardware_concurrency()}) - 1;
}

AddressSpace account(bool is_data_limit, Index limit, Index used, int ranks, Index blas_bytes) {
  const Index threads = ranks > 1 ? ranks : 0, before = most_threads, stack = thread_stack_bytes();
  const Index stacks = greater(threads - lesser(before, kStackCacheBytes / stack), 0);
  // An arena is mapped at twice its size and then trimmed. Only the part that is in use counts as data.
  const Index arena = is_data_limit ? 0 : kMallocArenaBytes, arenas = lesser(threads, most_arenas()) - before;
  AddressSpace space{.is_data_limit = is_data_limit,
                     .ranks = ranks,
                     .limit = limit,
                     .used = used,
                     .overhead = blas_bytes + stacks * stack + (arenas > 0 ? (arenas + 1) * arena : 0) +
                                 kMappingSlack + ranks * kSlackOfRank + (has_claimed ? 0 : kKeptByHeap)};
  space.extras =
      lesser(greater(space.spare(), 0) / kExtrasInSpare, kBlasBufferBytes * ranks * usable_cores());
  space.threads += static_cast<int>(space.extras / ranks / (stack + arena));
  return space;
}

}  // namespace

void AddressSpace::refuse(Index wanted) const {
  // The extras and the transfer buffers each grow with the limit, by up to an eighth of what it leaves.
  const Index needed = round_up(used + overhead + wanted + wanted / 3, kMiB) + kMiB;
  fail_for_memory(ErrorCode::host_memory,
                  is_data_limit ? "under the limit on the process's data (ulimit -d)"
                                : "under the limit on the process's address space (ulimit -v)",
                  needed, limit,
                  concatenate("the process has mapped ", used / kMiB, " MiB, and the BLAS, the threads and ",
                              "the heap take ", overhead / kMiB, " MiB more; raise the limit, or use fewer ",
                              "ranks or BLAS threads"));
}

std::optional<AddressSpace> claim_address_space(int ranks, bool uses_blas, Index reused) {
  std::optional<AddressSpace> space;
  if (const Mappings limits = mapping_limits(); limits.any_is_finite()) {
    if (uses_blas) await_blas_threads();
    // A buffer that is mapped between these two readings is counted twice, which is safer than not at all.
    const Index blas_bytes = uses_blas ? unmapped_blas_bytes() : 0;
    const Mappings used = mapped_bytes();
    const AddressSpace all = account(false, limits.all, used.all - reused, ranks, blas_bytes);
    const AddressSpace data = account(true, limits.data, used.data - reused, ranks, blas_bytes);
    space = data.spare() < all.spare() ? data : all;
    space->threads = std::min(all.threads, data.threads);
    if (space->spare() < 0) return space;
  }
  has_claimed = true;
  if (!uses_blas) return space;
  // With one BLAS thread the ranks start no helpers, and the extras go to the buffers of concurrent calls.
  limit_core_locks(space ? 1 + static_cast<int>(space->extras / kBlasBufferBytes)
                         : std::numeric_limits<int>::max());
  map_blas_buffer();
  return space;
}

void note_threads(int count) {
  for (int most = most_threads; most < count && !most_threads.compare_exchange_weak(most, count);) {
  }
}

}  // namespace eig::impl
