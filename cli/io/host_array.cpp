#include "io/host_array.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.hpp"
#include "host/resources.hpp"
#include "host/thread_pool.hpp"

namespace eig::io {

using namespace impl;

namespace {

constexpr Index kEntriesPerPiece = Index{1} << 15;
constexpr Index kPiecesPerThread = 4;
// Threads that write one huge page would wait for each other while it is cleared.
constexpr Index kPiecesPerCore = 16;

// Saturates, so that an absurd size is refused like any other that is too large.
Index product(Index a, Index b) {
  Index result = 0;
  return __builtin_mul_overflow(a, b, &result) ? std::numeric_limits<Index>::max() : result;
}

}  // namespace

std::shared_ptr<void> map_array(Shape shape, Index entry_bytes, const std::string& what, Use use) {
  const Index page = sysconf(_SC_PAGESIZE);
  const Index stride = product(shape.ld, entry_bytes), column = product(shape.rows, entry_bytes);
  const Index span = product(stride, shape.columns);
  // A column far from its neighbours also pays for two partial pages and a page table.
  const bool packed = stride - column <= 3 * page;
  const Index needed = packed ? span : product(column + 3 * page, shape.columns);
  const std::string where =
      concatenate("on the host for ", what, " (", shape.rows, " x ", shape.columns, ")");
  if (const Index available = free_host_bytes(); use == Use::all && needed > available) {
    fail_for_memory(ErrorCode::host_memory, where, needed, available);
  }

  const auto length = static_cast<std::size_t>(greater(span, 1));
  void* memory =
      mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    fail(ErrorCode::host_memory, "not enough address space ", where, ": ", format_bytes(span), " needed");
  }
  madvise(memory, length, packed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);  // This is only a hint.
  return {memory, [length](void* start) { munmap(start, length); }};
}

void for_columns(Index rows, Index columns, const std::function<void(Index, Index)>& body) {
  const Index cores = usable_threads();
  const Index width =
      greater(ceil_div(kEntriesPerPiece, greater(rows, 1)), columns / (cores * kPiecesPerCore));
  const Index threads = std::clamp<Index>(columns / width / kPiecesPerThread, 1, cores);
  ThreadPool(static_cast<int>(threads)).run(ceil_div(columns, width), [&](Index k) {
    const Range piece = Range{0, columns}.piece(k, width);
    body(piece.begin, piece.end);
  });
}

}  // namespace eig::io
