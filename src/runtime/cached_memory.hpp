// A rank's device memory. A small amount is kept for the next call, as allocating would outweigh a small
// solve.
#pragma once

#include <optional>

#include "device/arena.hpp"

namespace eig::impl {

class CachedMemory {
 public:
  // The most that stays on one device, for all its ranks.
  static constexpr Index kMostBytes = Index{1} << 30;

  [[nodiscard]] Index kept_bytes() const { return kept_; }

  // Returns `needed` to `budget` bytes. They are kept after the run if they are at most `most_kept`.
  DeviceMemory& open(Device& device, Index needed, Index budget, Index most_kept, bool guarded) {
    if (memory_ && !guarded && needed <= kept_ && kept_ <= budget) return *memory_;
    release();
    DeviceMemory& fresh = memory_.emplace(device, needed, guarded);
    if (!guarded && needed <= most_kept) kept_ = needed;
    return fresh;
  }

  // This follows a run that has ended on all ranks.
  void close() {
    if (kept_ == 0) release();
  }
  void release() {
    memory_.reset();
    kept_ = 0;
  }

 private:
  std::optional<DeviceMemory> memory_;
  Index kept_ = 0;
};

}  // namespace eig::impl
