// One rank's share of a GPU, or of the CPU: its memory and its queues.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "backend/queue.hpp"

namespace eig::impl {

using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

struct DeviceTraits {
  bool is_gpu = false;
  int ordinal = -1;  // CUDA's.
  std::string name = "CPU";
  int multiprocessors = 0;
  Index shared_bytes = 0;  // The most that one thread block can have.
  bool fast_fp64 = true;
  bool fp64_tensor_cores = false;  // On the card, and in the code that was built for it.
};

class Device {
 public:
  Device(int rank, DeviceTraits traits) : rank_(rank), traits_(std::move(traits)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] const DeviceTraits& traits() const { return traits_; }

  // Makes the calling thread the one that may use this device.
  virtual void bind() { thread_ = std::this_thread::get_id(); }
  [[nodiscard]] bool bound_here() const { return thread_ == std::this_thread::get_id(); }

  // For arithmetic and collectives.
  virtual Queue& queue() = 0;
  // For copies that overlap the arithmetic.
  virtual Queue& transfer_queue() = 0;
  // For copies to the host that overlap those too: the link carries both directions at once.
  virtual Queue& return_queue() = 0;

  // Aligned to 256 bytes. Neither allocating nor freeing is safe while a collective is in flight.
  virtual Memory allocate(Index bytes) = 0;
  // Host memory that transfers reach at full speed.
  virtual Memory allocate_pinned(Index bytes) = 0;
  // Makes host memory so. For gigabytes whose pages exist, this is several times as fast.
  virtual Memory pin(Memory memory, Index /*bytes*/) { return memory; }
  [[nodiscard]] virtual Index free_bytes() const = 0;

  // Called again and again while the host waits for a queue. It throws to end the wait.
  std::function<void()> watch;

 private:
  int rank_;
  DeviceTraits traits_;
  std::atomic<std::thread::id> thread_;
};

}  // namespace eig::impl
