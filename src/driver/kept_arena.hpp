// A rank's device memory. A small arena is kept for the next call, as allocating would outweigh a small
// solve.
#pragma once

#include <optional>

#include "backend/arena.hpp"

namespace eig::impl {

class KeptArena {
 public:
  // The most that stays on one device, for all its ranks.
  static constexpr Index kMostBytes = Index{1} << 30;

  [[nodiscard]] Index bytes() const { return bytes_; }

  // An empty arena of `needed` to `budget` bytes. It is kept after the run if it has at most `most_kept`.
  Arena& open(Device& device, Index needed, Index budget, Index most_kept, bool guarded) {
    in_use_.reset();
    if (!arena_ || guarded || bytes_ < needed || bytes_ > budget) {
      release();
      arena_.emplace(device, needed, guarded);
      if (!guarded && needed <= most_kept) bytes_ = needed;
    }
    in_use_.emplace(*arena_);
    return *arena_;
  }

  // Once the run has ended on all ranks.
  void close() {
    if (bytes_ == 0) release();
  }
  void release() {
    in_use_.reset();
    arena_.reset();
    bytes_ = 0;
  }

 private:
  std::optional<Arena> arena_;
  std::optional<Arena::Scope> in_use_;
  Index bytes_ = 0;  // 0 unless it is to be kept.
};

}  // namespace eig::impl
