// One rank's share of a GPU, or of the CPU: its memory and its queues.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "device/queue.hpp"
#include "host/resources.hpp"

namespace eig::impl {

// Each device has one queue for each lane. Any of them can run products, copies and collectives.
enum class Lane {
  main,      // The arithmetic runs here.
  copy_in,   // Copies to the device overlap the arithmetic here.
  copy_out,  // Copies to the host, and overlapped broadcasts, run here: PCIe carries both directions at once.
};

struct LaneTraits {
  Lane lane;
  int priority;      // A higher one starts its kernels first.
  Index blas_bytes;  // The workspace of its cuBLAS handle. NVIDIA recommends 32 MiB for large products.
};

// The side lanes go first, because the main lane is soon waiting for their short kernels.
constexpr std::array kLaneTable{LaneTraits{Lane::main, 0, Index{32} << 20},
                                LaneTraits{Lane::copy_in, 1, Index{4} << 20},
                                LaneTraits{Lane::copy_out, 1, Index{4} << 20}};

struct DeviceTraits {
  bool is_gpu = false;
  int ordinal = -1;  // CUDA's number for the card.
  std::string name = "CPU";
  int multiprocessors = 0;
  Index shared_bytes = 0;  // The most that one thread block can have.
  bool fast_fp64 = true;
  bool fp64_tensor_cores = false;  // Both the card and the code that was built for it have them.
  bool gains_from_3m = false;      // cuBLAS's complex product from three real ones is known to be faster.
  bool gains_from_large_tiles = false;  // Its FP64 products are known to be bound by power.
  bool can_emulate_fp64 = false;        // cuBLAS can compute its FP64 products from integer ones.
  bool is_integrated = false;           // Its memory is the host's own, as on a GB10.
  bool is_numa_node = false;            // The host counts the card's memory as its own, as on Grace Hopper.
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

  [[nodiscard]] Queue& queue(Lane lane = Lane::main) const {
    return *queues_[static_cast<std::size_t>(lane)];
  }

  // The memory is aligned to 256 bytes. Neither allocating nor freeing is safe during a collective.
  virtual Memory allocate(Index bytes) = 0;
  // Returns host memory that transfers reach at full speed.
  virtual Memory allocate_pinned(Index bytes) = 0;
  // Pins host memory. For gigabytes whose pages exist, this is several times as fast as allocate_pinned().
  virtual Memory pin(Memory memory, Index /*bytes*/) { return memory; }
  [[nodiscard]] virtual Index free_bytes() const = 0;

  // This is called again and again while the host waits for a queue. It throws to end the wait.
  std::function<void()> watch;

 protected:
  std::array<std::unique_ptr<Queue>, kLaneTable.size()> queues_;  // Each backend fills these.

 private:
  int rank_;
  DeviceTraits traits_;
  std::atomic<std::thread::id> thread_;
};

}  // namespace eig::impl
