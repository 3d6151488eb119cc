#include "host/core_lock.hpp"

#include <cblas.h>
#include <pthread.h>

#include <limits>
#include <memory>
#include <mutex>

namespace eig::impl {

namespace {

// Unlike a std::condition_variable, these members are usable before the library's constructors have run.
struct Holders {
  std::mutex mutex;
  pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
  int held = 0, forks = 0;

  // The caller must hold the mutex.
  void wait() { pthread_cond_wait(&changed, mutex.native_handle()); }
  void release(int& count) {
    const std::lock_guard lock(mutex);
    --count;
    pthread_cond_broadcast(&changed);
  }
};

constinit Holders holders;
constinit int most_holders = std::numeric_limits<int>::max();  // holders.mutex guards it.

void before_fork() {
  const std::lock_guard lock(holders.mutex);
  ++holders.forks;
  while (holders.held > 0) holders.wait();
}

// The handlers that were registered last run first before a fork, so this one precedes OpenBLAS's.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(
      before_fork, [] { holders.release(holders.forks); }, [] { std::construct_at(&holders); });
}

}  // namespace

CoreLock::CoreLock() {
  const std::lock_guard lock(holders.mutex);
  while (holders.forks > 0 || holders.held >= (openblas_get_num_threads() > 1 ? 1 : most_holders))
    holders.wait();
  ++holders.held;
}

CoreLock::~CoreLock() { holders.release(holders.held); }

void limit_core_locks(int most) {
  const std::lock_guard lock(holders.mutex);
  most_holders = most;
}

}  // namespace eig::impl
