// Copies on the host, on several threads: one thread reaches a fraction of what PCIe carries.
#pragma once

#include <cstddef>
#include <functional>

#include "core/views.hpp"
#include "host/thread_pool.hpp"

namespace eig::impl {

class CopyPool {
 public:
  // `threads` counts the one that calls copy().
  explicit CopyPool(int threads) : pool_(threads) {}

  // Returns when the copy is done. Nothing between the columns is touched. One thread calls at a time.
  template <class T>
  void copy(Matrix<T> from, Matrix<T> to) {
    copy_bytes(as_bytes(from), as_bytes(to));
  }

  // Calls move() on shares of [0, bytes) at once, and throws an exception of theirs when all have ended.
  void share_out(Index bytes, const std::function<void(Range)>& move);

 private:
  void copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to);

  ThreadPool pool_;
};

}  // namespace eig::impl
