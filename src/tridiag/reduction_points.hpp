// Where a dense reduction starts, and where it can be saved.
#pragma once

#include "device/queue.hpp"

namespace eig::impl {

// At a point the first columns are finished, and the rest of the matrix lacks at most one panel's update,
// V W^H + W V^H. Points lie where the reduction has that state anyway, so saving changes no bit of the
// result. Any function may be empty.
template <class T>
struct ReductionPoints {
  Index first = 0;                                         // So many columns are finished at the start.
  std::function<void(Matrix<T> update)> read_update = {};  // It fills [V W], if the start lacks an update.
  // The columns of a panel are final once `ready` has passed. Their block column is held during the call.
  std::function<void(Range columns, const Event& ready)> finished = {};
  // All ranks call this at a point. `update` is [V W], or has no columns.
  std::function<void(Index done, Matrix<T> update)> pass = {};
};

}  // namespace eig::impl
