// What an algorithm is given to run on.
#pragma once

#include <functional>

#include "backend/device.hpp"
#include "dist/communicator.hpp"

namespace eig::impl {

struct Rank {
  int index, count;
  Device& device;
  Queue& queue;  // The device's main queue.
  Communicator& communicator;
  // Runs a function on the thread that called the library, one at a time over all ranks, and waits for it.
  // Its exception is thrown here.
  std::function<void(const std::function<void()>&)> on_caller;
  // Stands in for the meeting of a checkpoint while the caller follows the progress.
  std::function<void(double)> report = nullptr;

  // The same rank, for a source or a sink that should not wait for the main queue.
  [[nodiscard]] Rank in(Queue& other) const { return {index, count, device, other, communicator, on_caller}; }

  // A meeting, once the share `done` of the current stage has been enqueued. It throws if the caller cancels.
  void checkpoint(double done) const { report ? report(done) : communicator.meet(); }
};

}  // namespace eig::impl
