#include "storage/copy_pool.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/error.hpp"

namespace eig::impl {

namespace {

// Fewer bytes are copied sooner than a thread wakes.
constexpr Index kLeastShare = Index{256} << 10;

// `bytes` counts down the columns, as if nothing lay between them.
void copy_range(Matrix<std::byte> from, Matrix<std::byte> to, Range bytes) {
  for (Index next = bytes.begin; next < bytes.end;) {
    const Index i = next % from.rows, j = next / from.rows, run = lesser(from.rows - i, bytes.end - next);
    std::memcpy(to.at(i, j), from.at(i, j), static_cast<std::size_t>(run));
    next += run;
  }
}

}  // namespace

CopyPool::CopyPool(int threads) {
  for (int k = 1; k < threads; ++k) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (posted_.wait(lock, stop, [this] { return taken_ < shares_; })) take_shares(lock);
    });
  }
}

void CopyPool::copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) {
  expect(from.rows == to.rows && from.columns == to.columns, "a copy's two sides have one shape");
  share_out(from.rows * from.columns, [&](Range share) { copy_range(from, to, share); });
}

void CopyPool::share_out(Index bytes, const std::function<void(Range)>& move) {
  std::unique_lock lock(mutex_);
  move_ = &move;
  bytes_ = bytes;
  shares_ = std::clamp<Index>(bytes / kLeastShare, 1, std::ssize(workers_) + 1);
  taken_ = done_ = 0;
  if (shares_ > 1) posted_.notify_all();
  take_shares(lock);
  finished_.wait(lock, [this] { return done_ == shares_; });
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void CopyPool::take_shares(std::unique_lock<std::mutex>& lock) {
  while (taken_ < shares_) {
    const Range share = Range{0, bytes_}.share(taken_++, shares_);
    lock.unlock();
    std::exception_ptr error;
    try {
      (*move_)(share);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (error) error_ = error;
    if (++done_ == shares_) finished_.notify_one();
  }
}

}  // namespace eig::impl
