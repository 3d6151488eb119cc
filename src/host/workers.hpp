// The threads that share a CPU operation.
#pragma once

#include <optional>

#include "host/core_lock.hpp"
#include "host/thread_pool.hpp"

namespace eig::impl {

// While one of these lives, its thread's parallel_for() runs on as many threads as the BLAS has, or as there
// are usable cores if those are fewer. Between operations they sleep, because OpenBLAS's own threads need the
// cores then.
class Workers {
 public:
  using Task = ThreadPool::Task;

  // If `threads` is given, there are exactly so many, the calling thread included.
  explicit Workers(int threads = 0);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  // Returns how many threads this thread's parallel_for() has.
  static int count();

  // Works as ThreadPool::run(), but a task must not call the BLAS. `work` counts the multiply-adds of all
  // tasks; if it is small, they stay on the calling thread.
  friend void parallel_for(Index tasks, Index work, const Task& task);

 private:
  Workers* outer_;
  std::optional<ThreadPool> pool_;
};

void parallel_for(Index tasks, Index work, const Workers::Task& task);

}  // namespace eig::impl
