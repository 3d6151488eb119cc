#include "host/core_lock.hpp"

#include <cblas.h>
#include <pthread.h>

#include <limits>
#include <memory>
#include <mutex>

namespace eig::impl {

namespace {

// Unlike a std::condition_variable, these members are usable before the library's constructors have run.
struct Turns {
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

constinit Turns turns;
constinit int most_turns = std::numeric_limits<int>::max();  // turns.mutex guards it.

void before_fork() {
  const std::lock_guard lock(turns.mutex);
  ++turns.forks;
  while (turns.held > 0) turns.wait();
}

// The handlers that were registered last run first before a fork, so this one precedes OpenBLAS's.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(
      before_fork, [] { turns.release(turns.forks); }, [] { std::construct_at(&turns); });
}

}  // namespace

CoreLock::CoreLock() {
  const std::lock_guard lock(turns.mutex);
  while (turns.forks > 0 || turns.held >= (openblas_get_num_threads() > 1 ? 1 : most_turns)) turns.wait();
  ++turns.held;
}

CoreLock::~CoreLock() { turns.release(turns.held); }

void limit_core_locks(int most) {
  const std::lock_guard lock(turns.mutex);
  most_turns = most;
}

}  // namespace eig::impl
