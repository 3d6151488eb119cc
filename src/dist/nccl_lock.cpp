#include "dist/nccl_lock.hpp"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "core/error.hpp"

namespace eig::impl {

namespace {

struct GpuLocks {
  std::mutex mutex;
  std::condition_variable released;
  std::map<int, std::thread::id> holders;  // The key is the CUDA ordinal.
};

GpuLocks& gpu_locks() {
  static GpuLocks all;
  return all;
}

// A forked child has none of the threads that hold locks. The locks are made here, so that no fork comes
// midway.
[[gnu::constructor]] void reset_in_children() {
  gpu_locks();
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&gpu_locks()); });
}

}  // namespace

NcclLock::NcclLock(std::vector<int> ordinals) : ordinals_(std::move(ordinals)) {
  GpuLocks& all = gpu_locks();
  std::unique_lock lock(all.mutex);
  const auto is_held = [&](int ordinal) { return all.holders.contains(ordinal); };
  for (const int ordinal : ordinals_) {
    if (is_held(ordinal) && all.holders[ordinal] == std::this_thread::get_id()) {
      fail(ErrorCode::invalid_argument, "a callback of a solve that uses NCCL on GPU ", ordinal,
           " cannot start another such solve there");
    }
  }
  all.released.wait(lock, [&] { return std::none_of(ordinals_.begin(), ordinals_.end(), is_held); });
  for (const int ordinal : ordinals_) all.holders[ordinal] = std::this_thread::get_id();
}

NcclLock::~NcclLock() {
  GpuLocks& all = gpu_locks();
  const std::lock_guard lock(all.mutex);
  for (const int ordinal : ordinals_) all.holders.erase(ordinal);
  all.released.notify_all();
}

}  // namespace eig::impl
