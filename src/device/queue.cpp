#include "device/queue.hpp"

#include "device/device.hpp"
#include "host/workers.hpp"

namespace eig::impl {

namespace {
// What an entrywise operation is taken to cost for each entry, and the entries in one task.
constexpr Index kWorkOfEntry = 16, kEntriesInTile = Index{1} << 13;
}  // namespace

void for_each_tile(Extent extent, const void* op, void (*visit)(const void* op, Range rows, Range columns)) {
  if (extent.rows <= 0 || extent.columns <= 0) return;
  const Range rows{0, extent.rows}, columns{0, extent.columns};
  const Index down = ceil_div(rows.end, kEntriesInTile), width = greater(kEntriesInTile / rows.end, 1);
  const auto tile = [&](Index k) { visit(op, rows.share(k % down, down), columns.piece(k / down, width)); };
  parallel_for(down * ceil_div(columns.end, width), rows.end * columns.end * kWorkOfEntry, std::cref(tile));
}

Event Queue::record() {
  check_thread();
  return {mark(), device_.rank()};
}

void Queue::wait(const Event& event) {
  check_thread();
  check_owner(event.owner, "an event");
  if (event.state) wait_in_queue(event.state);
}

void Queue::synchronize(const Event& event) {
  check_thread();
  check_owner(event.owner, "an event");
  if (event.state) wait_on_host(event.state);
}

void Queue::check_thread() const {
  if (!device_.bound_here()) {
    fail(ErrorCode::internal, "internal error: a queue of rank ", device_.rank(),
         " was used by another rank's thread");
  }
}

void Queue::check_owner(int owner, const char* what) const {
  if (owner != kAnyRank && owner != device_.rank()) {
    fail(ErrorCode::internal, "internal error: rank ", device_.rank(), " used ", what, " of rank ", owner);
  }
}

}  // namespace eig::impl
