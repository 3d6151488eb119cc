// How the ranks' threads have functions run on the thread that called the library.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

namespace eig::impl {

// A CallerThread serves one run.
class CallerThread {
 public:
  // Waits until serve() has run the function, and throws what it threw.
  void call(const std::function<void()>& function) {
    Request request{&function};
    std::unique_lock lock(mutex_);
    requests_.push_back(&request);
    posted_.notify_one();
    answered_.wait(lock, [&] { return request.answered; });
    if (request.failure) std::rethrow_exception(request.failure);
  }

  // Tells serve() that this thread will make no more calls.
  void sign_off() {
    const std::lock_guard lock(mutex_);
    ++signed_off_;
    posted_.notify_one();
  }

  // Runs the functions in the order that they came, until so many threads have signed off.
  void serve(std::size_t threads) {
    std::unique_lock lock(mutex_);
    for (;;) {
      posted_.wait(lock, [&] { return !requests_.empty() || signed_off_ == threads; });
      if (requests_.empty()) return;
      Request& request = *requests_.front();
      requests_.pop_front();
      lock.unlock();
      try {
        (*request.function)();
      } catch (...) {
        request.failure = std::current_exception();
      }
      lock.lock();
      request.answered = true;
      answered_.notify_all();
    }
  }

 private:
  struct Request {
    const std::function<void()>* function;
    bool answered = false;
    std::exception_ptr failure = nullptr;
  };

  std::mutex mutex_;
  std::condition_variable posted_, answered_;
  std::deque<Request*> requests_;
  std::size_t signed_off_ = 0;
};

}  // namespace eig::impl
