#include "host/workers.hpp"

#include <cblas.h>

#include <algorithm>
#include <utility>

#include "host/resources.hpp"

namespace eig::impl {

namespace {

// Less work than this is done before a sleeping thread can wake.
constexpr Index kLeastSharedWork = Index{1} << 20;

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
    const auto lock = lock_cores();
    const Workers alone(1);  // A loop within a task stays on its thread.
    return pool.run(tasks, task);
  }
  for (Index k = 0; k < tasks; ++k) task(k);
}

}  // namespace eig::impl
