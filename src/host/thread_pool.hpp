// Threads that sleep until there are tasks to share.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/scalar.hpp"

namespace eig::impl {

// A thread starts when it is first needed, and so inherits the arithmetic mode of that moment.
class ThreadPool {
 public:
  using Task = std::function<void(Index)>;

  // `threads` counts the one that calls run().
  explicit ThreadPool(int threads) : threads_(threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // The pool has fewer threads than were asked for once the system has refused one.
  [[nodiscard]] int threads() const { return threads_; }

  // Calls task(k) for 0 <= k < tasks. Tasks start in ascending order, so one may wait for an earlier one that
  // cannot throw. After an exception no more start, and the least k's is thrown once the others have ended,
  // so the error is the one that a plain loop would give. One thread calls at a time.
  void run(Index tasks, const Task& task);

 private:
  void start_helpers(Index tasks);
  void serve();
  void take_tasks();

  int threads_;
  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  const Task* task_ = nullptr;
  Index tasks_ = 0;
  std::atomic<Index> next_ = 0;
  std::exception_ptr error_;
  Index failed_task_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> helpers_;  // They come last, so that they end before the rest is destroyed.
};

}  // namespace eig::impl
