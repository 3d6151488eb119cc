// A rank's device memory for one solve: allocated at once, and handed out as a stack.
//
// A stage takes its buffers in its constructor and does nothing else there. Constructing it on a counting
// arena therefore gives its exact need, from the code that allocates.
#pragma once

#include <vector>

#include "backend/device.hpp"

namespace eig::impl {

class Arena {
 public:
  // A buffer takes a multiple of this many bytes.
  static constexpr Index kAlignment = 256;

  // Counts. Its views must not be dereferenced.
  Arena() = default;
  // With `guarded`, each buffer is an allocation of its own and starts as NaN, so that sanitizers see an
  // overrun and results show a read of what nobody wrote.
  Arena(Device& device, Index capacity, bool guarded);

  // Not initialized.
  template <class T>
  Vector<T> vector(Index size) {
    return {reinterpret_cast<T*>(take(size * kBytes<T>)), size, rank_};
  }
  template <class T>
  Matrix<T> matrix(Index rows, Index columns) {
    return vector<T>(padded<T>(rows) * columns).as_matrix(rows, columns, padded<T>(rows));
  }

  [[nodiscard]] Index peak_bytes() const { return peak_; }
  // The peak since the last call.
  Index end_phase() { return std::exchange(phase_peak_, used_); }

  // Gives back what was taken during its life. Work in the main queue may still be using that memory, as
  // its next user follows in the same queue; work in any other queue must have been awaited.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), used_(arena.used_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { arena_.used_ = used_; }

   private:
    Arena& arena_;
    Index used_;
  };

 private:
  std::byte* take(Index bytes);

  Device* device_ = nullptr;
  int rank_ = kAnyRank;
  bool guarded_ = false;
  Index capacity_ = 0, used_ = 0, peak_ = 0, phase_peak_ = 0;
  std::vector<Memory> allocations_;
};

}  // namespace eig::impl
