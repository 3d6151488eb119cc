#include "host/thread_pool.hpp"

#include <system_error>
#include <utility>

namespace eig::impl {

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_all();
}

void ThreadPool::run(Index tasks, const Task& task) {
  start_helpers(tasks);
  std::unique_lock lock(mutex_);
  task_ = &task;
  tasks_ = tasks;
  next_ = 0;
  lock.unlock();
  if (tasks > 1) posted_.notify_all();

  take_tasks();
  lock.lock();
  finished_.wait(lock, [this] { return busy_ == 0; });
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::start_helpers(Index tasks) {
  try {
    while (std::ssize(helpers_) + 1 < lesser(threads_, tasks)) helpers_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    threads_ = static_cast<int>(helpers_.size()) + 1;
  }
}

void ThreadPool::serve() {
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

void ThreadPool::take_tasks() {
  for (Index k = next_++; k < tasks_; k = next_++) {
    try {
      (*task_)(k);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      next_ = tasks_;
      if (error_ && failed_task_ < k) return;
      error_ = std::current_exception();
      failed_task_ = k;
    }
  }
}

}  // namespace eig::impl
