// A rank's device memory for one call. It is allocated at once, and handed out from both ends:
//
//   | lasting data ->          free          <- scratch |
//
// A class takes its buffers in its constructor and does nothing else there. Constructing it on memory that
// only counts therefore gives its exact need, from the code that allocates.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "device/device.hpp"

namespace eig::impl {

enum class Lifetime { lasting, scratch };

class DeviceMemory {
 public:
  // This memory only counts. Its views must not be dereferenced.
  DeviceMemory() = default;
  // With `guarded`, each buffer is an allocation of its own and starts as NaN, so that sanitizers see an
  // overrun and results show a read of what nobody wrote.
  DeviceMemory(Device& device, Index capacity, bool guarded);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  [[nodiscard]] bool is_guarded() const { return guarded_; }
  [[nodiscard]] Index peak_bytes() const { return peak_; }
  // Returns the peak since the last call.
  Index end_phase() { return std::exchange(phase_peak_, used_[0] + used_[1]); }

 private:
  friend class Arena;

  Device* device_ = nullptr;
  bool guarded_ = false;
  Index capacity_ = 0, peak_ = 0, phase_peak_ = 0;
  std::array<Index, 2> used_{};  // It is indexed by Lifetime.
  std::array<int, 2> arenas_{};
  std::vector<Memory> allocations_;
  std::multimap<Index, std::byte*> idle_;  // Guarded buffers that can be taken again, by size.
};

// Takes buffers from one end of the memory, and frees them all when it is destroyed. The arenas at one
// end nest, and only the newest may take. Work in the main queue may still be using the buffers at the end,
// as their next user follows in that queue; work in any other queue must have been awaited.
class Arena {
 public:
  // A buffer takes a multiple of this many bytes.
  static constexpr Index kAlignment = 256;

  Arena(DeviceMemory& memory, Lifetime lifetime);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  [[nodiscard]] DeviceMemory& memory() const { return memory_; }
  // Fails if a later arena at this end is still alive.
  void expect_newest() const;

  // The buffers are not initialized.
  template <class T>
  Vector<T> vector(Index size) {
    return {reinterpret_cast<T*>(take(size * kBytes<T>)), size,
            memory_.device_ != nullptr ? memory_.device_->rank() : kAnyRank};
  }
  template <class T>
  Matrix<T> matrix(Index rows, Index columns) {
    return vector<T>(padded<T>(rows) * columns).as_matrix(rows, columns, padded<T>(rows));
  }

 private:
  std::byte* take(Index bytes);
  std::byte* take_guarded(Index bytes);

  DeviceMemory& memory_;
  std::size_t end_;
  int depth_;
  Index taken_ = 0;
  std::multimap<Index, std::byte*> guarded_;
};

}  // namespace eig::impl
