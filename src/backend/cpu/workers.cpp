#include "backend/cpu/workers.hpp"

#include <cblas.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "backend/cgroups.hpp"
#include "backend/host.hpp"
#include "backend/queue.hpp"

namespace eig::impl {

namespace {

// Less is done before a sleeping thread has woken.
constexpr Index kLeastSharedWork = Index{1} << 20;

// What an entrywise operation is taken to cost for each entry, and the entries in one task.
constexpr Index kWorkOfEntry = 16, kEntriesInTile = Index{1} << 13;

// Null within a task, so that a loop in there stays on its thread.
thread_local Workers* own_workers = nullptr;

}  // namespace

Workers::Workers(int threads) : outer_(std::exchange(own_workers, this)), count_(threads) {}

Workers::~Workers() {
  own_workers = outer_;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_all();
}

int Workers::count() {
  if (own_workers == nullptr) return 1;
  int& count = own_workers->count_;
  if (count == 0) {
    count = std::min(openblas_get_num_threads(), usable_cores());
    if (count > 1) count = cores_in_quota("/", count);
  }
  return count;
}

void Workers::run(Index tasks, const Task& task) {
  try {
    while (std::ssize(threads_) + 1 < lesser(count_, tasks)) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    count_ = static_cast<int>(threads_.size()) + 1;  // The system grants no more.
  }
  const auto turn = turn_on_cores();
  std::unique_lock lock(mutex_);
  task_ = &task;
  tasks_ = tasks;
  next_ = 0;
  lock.unlock();
  posted_.notify_all();

  own_workers = nullptr;
  take_tasks();
  own_workers = this;
  lock.lock();
  finished_.wait(lock, [this] { return busy_ == 0; });
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    posted_.wait(lock, [this] { return stopping_ || next_ < tasks_; });
    if (stopping_) return;
    ++busy_;
    lock.unlock();
    take_tasks();
    lock.lock();
    if (--busy_ == 0) finished_.notify_one();
  }
}

void Workers::take_tasks() {
  for (Index k = next_++; k < tasks_; k = next_++) (*task_)(k);
}

void parallel_for(Index tasks, Index work, const Workers::Task& task) {
  if (tasks > 1 && work >= kLeastSharedWork && Workers::count() > 1) return own_workers->run(tasks, task);
  for (Index k = 0; k < tasks; ++k) task(k);
}

void for_each_tile(Extent extent, const void* op, void (*visit)(const void* op, Range rows, Range columns)) {
  if (extent.rows <= 0 || extent.columns <= 0) return;
  const Range rows{0, extent.rows}, columns{0, extent.columns};
  const Index down = ceil_div(rows.end, kEntriesInTile), width = greater(kEntriesInTile / rows.end, 1);
  const auto tile = [&](Index k) { visit(op, rows.share(k % down, down), columns.piece(k / down, width)); };
  parallel_for(down * ceil_div(columns.end, width), rows.end * columns.end * kWorkOfEntry, std::cref(tile));
}

std::unique_lock<std::mutex> turn_on_cores() {
  static std::mutex cores;
  return openblas_get_num_threads() > 1 ? std::unique_lock(cores) : std::unique_lock<std::mutex>();
}

}  // namespace eig::impl
