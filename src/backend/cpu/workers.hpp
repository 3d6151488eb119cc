// The threads that share a CPU operation.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/scalar.hpp"

namespace eig::impl {

// While one of these lives, its thread's parallel_for() runs on as many threads as the BLAS has, or as there
// are usable cores if those are fewer. They start at the first use, and so inherit the arithmetic mode of
// that moment. Between operations they sleep, because OpenBLAS's own threads need the cores then.
class Workers {
 public:
  using Task = std::function<void(Index)>;

  // With `threads`, exactly so many, the caller's included.
  explicit Workers(int threads = 0);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  // How many threads this thread's parallel_for() has.
  static int count();

  // Calls task(k) for 0 <= k < tasks. A task must not throw or call the BLAS. Tasks start in ascending order,
  // so one may wait for an earlier one. Little `work`, in multiply-adds in all, stays on the calling thread.
  friend void parallel_for(Index tasks, Index work, const Task& task);

 private:
  void run(Index tasks, const Task& task);
  void serve();
  void take_tasks();

  Workers* outer_;
  int count_;
  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  const Task* task_ = nullptr;
  Index tasks_ = 0;
  std::atomic<Index> next_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

void parallel_for(Index tasks, Index work, const Workers::Task& task);

// A threaded operation takes all cores, so those of different ranks and solvers take turns. OpenBLAS has one
// pool for the process, and callers that find it busy spin, which can cost a hundred times the product.
[[nodiscard]] std::unique_lock<std::mutex> turn_on_cores();

}  // namespace eig::impl
