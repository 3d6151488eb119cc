// One rank's passage between pageable host memory and its device: a ring of pinned slots. The host fills or
// empties one slot while the transfer queue moves the others.
#pragma once

#include <functional>

#include "backend/device.hpp"
#include "storage/copy_pool.hpp"

namespace eig::impl {

class Staging {
 public:
  // Any size works; a ring under least_bytes(16) is given that much. `threads` counts the rank's own.
  // Making and destroying a ring are not safe while a collective is in flight.
  Staging(Device& device, Index bytes, int threads);

  // The smallest ring that moves columns of this many bytes whole, as a CallbackSink needs.
  static constexpr Index least_bytes(Index column_bytes) {
    return kSlots * round_up(greater(column_bytes, 1), kSlotAlignment);
  }

  [[nodiscard]] Index bytes() const { return kSlots * slot_bytes_; }

  // Is given a piece of the device matrix, by its rows and columns, and the slot that stands for it.
  // No piece is empty.
  template <class T>
  using Visit = std::function<void(Range rows, Range columns, Matrix<T> slot)>;

  // Both follow the work already in `queue`, and return when all has arrived. So the ring holds no state
  // between calls, and a solve that failed leaves none behind.
  template <class T>
  void upload(Queue& queue, Matrix<T> to, const Visit<T>& fill_slot);
  template <class T>
  void download(Queue& queue, Matrix<T> from, const Visit<T>& empty_slot);

  [[nodiscard]] CopyPool& pool() { return pool_; }

 private:
  static constexpr Index kSlots = 4, kSlotAlignment = kBytes<Complex128>;

  template <class T>
  Matrix<T> slot(Index piece, Matrix<T> like) const;

  Device& device_;
  Index slot_bytes_;
  Memory ring_;
  CopyPool pool_;
};

}  // namespace eig::impl
