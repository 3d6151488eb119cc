#include "backend/cpu/workers.hpp"

#include <cblas.h>

#include <algorithm>
#include <utility>

#include "backend/host.hpp"
#include "backend/queue.hpp"

namespace eig::impl {

namespace {

// Less is done before a sleeping thread has woken.
constexpr Index kLeastSharedWork = Index{1} << 20;

// What an entrywise operation is taken to cost for each entry, and the entries in one task.
constexpr Index kWorkOfEntry = 16, kEntriesInTile = Index{1} << 13;

thread_local Workers* own_workers = nullptr;

}  // namespace

Workers::Workers(int threads) : outer_(std::exchange(own_workers, this)) {
  if (threads > 0) pool_.emplace(threads);
}

Workers::~Workers() { own_workers = outer_; }

int Workers::count() {
  if (own_workers == nullptr) return 1;
  std::optional<ThreadPool>& pool = own_workers->pool_;
  if (!pool) pool.emplace(std::min(openblas_get_num_threads(), usable_cores()));
  return pool->threads();
}

void parallel_for(Index tasks, Index work, const Workers::Task& task) {
  if (tasks > 1 && work >= kLeastSharedWork && Workers::count() > 1) {
    ThreadPool& pool = *own_workers->pool_;
    const auto turn = turn_on_cores();
    const Workers alone(1);  // A loop within a task stays on its thread.
    return pool.run(tasks, task);
  }
  for (Index k = 0; k < tasks; ++k) task(k);
}

void for_each_tile(Extent extent, const void* op, void (*visit)(const void* op, Range rows, Range columns)) {
  if (extent.rows <= 0 || extent.columns <= 0) return;
  const Range rows{0, extent.rows}, columns{0, extent.columns};
  const Index down = ceil_div(rows.end, kEntriesInTile), width = greater(kEntriesInTile / rows.end, 1);
  const auto tile = [&](Index k) { visit(op, rows.share(k % down, down), columns.piece(k / down, width)); };
  parallel_for(down * ceil_div(columns.end, width), rows.end * columns.end * kWorkOfEntry, std::cref(tile));
}

}  // namespace eig::impl
