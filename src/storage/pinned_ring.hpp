// A ring of pinned buffers, through which one rank copies between pageable host memory and its device. The
// host fills or empties one slot while a copy lane moves the others.
#pragma once

#include <functional>

#include "device/device.hpp"
#include "host/copy_pool.hpp"

namespace eig::impl {

class PinnedRing {
 public:
  // Any size works; a ring under least_bytes(16) is given that much. `threads` counts the rank's own.
  // Making and destroying a ring are not safe while a collective is in flight.
  PinnedRing(Device& device, Index bytes, int threads);

  // Returns the smallest ring that moves columns of this many bytes whole, as a callback for U needs.
  static constexpr Index least_bytes(Index column_bytes) {
    return kSlots * round_up(greater(column_bytes, 1), kSlotAlignment);
  }

  [[nodiscard]] Index bytes() const { return kSlots * slot_bytes_; }

  // A Visit is given a piece of the device matrix, by its rows and columns, and the slot that stands for it.
  // No piece is empty, and none cuts an entry.
  using Visit = std::function<void(Range rows, Range columns, Matrix<std::byte> slot)>;

  // Both follow the work already in `queue`, and return when all has arrived. So the ring holds no state
  // between calls, and a solve that failed leaves none behind.
  void upload(Queue& queue, Matrix<std::byte> to, const Visit& fill_slot);
  void download(Queue& queue, Matrix<std::byte> from, const Visit& empty_slot);

  [[nodiscard]] CopyPool& pool() { return pool_; }

 private:
  static constexpr Index kSlots = 4, kSlotAlignment = kBytes<Complex128>;

  [[nodiscard]] Matrix<std::byte> slot(Index piece, Matrix<std::byte> like) const;

  Device& device_;
  Index slot_bytes_;
  Memory ring_;
  CopyPool pool_;
};

}  // namespace eig::impl
