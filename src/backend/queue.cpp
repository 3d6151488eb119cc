#include "backend/queue.hpp"

#include "backend/device.hpp"

namespace eig::impl {

Event Queue::record() {
  check_thread();
  return {mark(), device_.rank()};
}

void Queue::wait(const Event& event) {
  check_thread();
  check_owner(event.owner, "an event");
  if (event.state) wait_in_queue(event.state);
}

void Queue::synchronize(const Event& event) {
  check_thread();
  check_owner(event.owner, "an event");
  if (event.state) wait_on_host(event.state);
}

void Queue::check_thread() const {
  if (!device_.bound_here()) {
    fail(ErrorCode::internal, "internal error: a queue of rank ", device_.rank(),
         " was used by another rank's thread");
  }
}

void Queue::check_owner(int owner, const char* what) const {
  if (owner != kAnyRank && owner != device_.rank()) {
    fail(ErrorCode::internal, "internal error: rank ", device_.rank(), " used ", what, " of rank ", owner);
  }
}

}  // namespace eig::impl
