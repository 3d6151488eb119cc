// A test's own matrices, as the library reaches a caller's.
#pragma once

#include "access/matrix_access.hpp"
#include "dist/thread_group.hpp"

namespace eig::test {

using namespace eig::impl;

// With a ring the array counts as host memory, and otherwise as a device's.
template <class T>
MatrixAccess open_array(Matrix<T> array, PinnedRing* ring = nullptr, bool upper = false) {
  ThreadGroup alone;
  return {{.place = ring != nullptr ? Place::host : Place::device,
           .entry_bytes = kBytes<T>,
           .rows = array.rows,
           .columns = array.columns,
           .data = array.data,
           .ld = array.ld,
           .upper = upper},
          ring,
          alone,
          1};
}

// `callback` is given a row, a column, a block and eigenvalues. It serves both directions.
template <class T, class Callback>
MatrixAccess open_callback(PinnedRing& ring, Callback callback, Index n = 0, bool upper = false) {
  const auto typed = [callback](Index row, Index column, Matrix<std::byte> block,
                                std::span<const double> values) {
    callback(row, column, as_entries<T>(block), values);
  };
  ThreadGroup alone;
  return {{.place = Place::callback,
           .entry_bytes = kBytes<T>,
           .rows = n,
           .columns = n,
           .fill = typed,
           .take = typed,
           .upper = upper},
          &ring,
          alone,
          1};
}

}  // namespace eig::test
