// What an algorithm is given to run on.
#pragma once

#include <functional>

#include "dist/communicator.hpp"

namespace eig::impl {

struct Rank {
  int index, count;
  std::size_t local;  // Its place among the ranks of this process.
  Device& device;
  Queue& queue;
  Communicator& communicator;
  // Runs a function on the thread that called the library, one at a time over all ranks, and waits for it.
  // Its exception is thrown here.
  std::function<void(const std::function<void()>&)> on_caller;
  // While the caller follows the progress, this takes the place of the barrier in progress().
  std::function<void(double)> on_progress = nullptr;

  // Returns the same rank with another of its queues, for work that should not wait for the main one.
  [[nodiscard]] Rank on(Lane lane) const {
    return {index, count, local, device, device.queue(lane), communicator, on_caller};
  }

  // Calls `communicate` with a side queue, which starts where the main one is now. The main queue may go on
  // computing, but must wait for the result before its own next collective: a rank never has two in flight.
  [[nodiscard]] Event aside(const std::function<void(Queue&)>& communicate) const {
    Queue& side = device.queue(Lane::copy_out);
    side.wait(queue.record());
    communicate(side);
    return side.record();
  }

  // All ranks call this once they have enqueued the share `done` of the current stage. It is a barrier, and
  // it throws if the caller cancels.
  void progress(double done) const {
    if (on_progress) return on_progress(done);
    if (communicator.waits_on_device()) communicator.keep_pace(queue);
    communicator.barrier();
  }

  // Runs `body` while no rank has a collective in flight. A callback may free device memory, which waits for
  // the whole card, and so for ever if a collective there lacks a peer.
  void between_collectives(const std::function<void()>& body) const {
    queue.synchronize();
    communicator.barrier();
    body();
    communicator.barrier();
  }
};

}  // namespace eig::impl
