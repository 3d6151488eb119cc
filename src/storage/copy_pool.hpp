// Copies on the host, on several threads: one thread reaches a fraction of what a GPU's link carries.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/views.hpp"

namespace eig::impl {

class CopyPool {
 public:
  // `threads` counts the one that calls copy().
  explicit CopyPool(int threads);

  // Returns when the copy is done. Nothing between the columns is touched. One thread calls at a time.
  template <class T>
  void copy(Matrix<T> from, Matrix<T> to) {
    copy_bytes(as_bytes(from), as_bytes(to));
  }

  // Calls move() on shares of [0, bytes) at once, and throws an exception of theirs when all have ended.
  void share_out(Index bytes, const std::function<void(Range)>& move);

 private:
  void copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to);
  void take_shares(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::condition_variable finished_;
  const std::function<void(Range)>* move_ = nullptr;
  std::exception_ptr error_;
  Index bytes_ = 0, shares_ = 0, taken_ = 0, done_ = 0;
  std::vector<std::jthread> workers_;  // Last, so that they stop before the rest is destroyed.
};

}  // namespace eig::impl
