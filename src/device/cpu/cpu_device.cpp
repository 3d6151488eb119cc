#include "device/cpu/cpu_device.hpp"

#include <cstring>

#include "device/cpu/scheduler.hpp"
#include "host/resources.hpp"

namespace eig::impl {

namespace {

// Without a scheduler, work runs as it is enqueued.
class CpuQueue final : public Queue {
 public:
  CpuQueue(Device& device, std::shared_ptr<Scheduler> scheduler, int lane)
      : Queue(device), scheduler_(std::move(scheduler)), lane_(lane) {}

  void abandon() noexcept override {
    if (scheduler_) scheduler_->abandon(lane_);
  }

 private:
  using Point = Scheduler::Point;

  void submit(std::function<void()> task) override {
    if (scheduler_) {
      scheduler_->add_task(lane_, std::move(task));
    } else {
      task();
    }
  }

  std::shared_ptr<void> mark() override {
    return scheduler_ ? std::make_shared<Point>(scheduler_->end_of(lane_)) : nullptr;
  }

  void wait_in_queue(const std::shared_ptr<void>& mark) override {
    scheduler_->add_wait(lane_, *static_cast<const Point*>(mark.get()));
  }

  void wait_on_host(const std::shared_ptr<void>& mark) override {
    scheduler_->await(device().rank(), *static_cast<const Point*>(mark.get()), device().watch);
  }

  void copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) override {
    submit([from, to] {
      for (Index j = 0; j < from.columns; ++j) {
        std::memcpy(to.at(0, j), from.at(0, j), static_cast<std::size_t>(from.rows));
      }
    });
  }

  void upload_bytes(std::span<const std::byte> from, void* to) override {
    submit(
        [bytes = std::vector(from.begin(), from.end()), to] { std::memcpy(to, bytes.data(), bytes.size()); });
  }

  std::shared_ptr<Scheduler> scheduler_;
  int lane_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(int rank, const std::shared_ptr<Scheduler>& scheduler) : Device(rank, {}) {
    int lane = rank * Scheduler::kLanesPerRank;
    for (auto& queue : queues_) queue = std::make_unique<CpuQueue>(*this, scheduler, lane++);
  }

  Memory allocate(Index bytes) override { return allocate_host(bytes); }
  Memory allocate_pinned(Index bytes) override { return allocate_host(bytes); }
  [[nodiscard]] Index free_bytes() const override { return free_host_bytes(); }
};

}  // namespace

std::vector<std::unique_ptr<Device>> make_cpu_devices(int ranks, std::optional<std::uint64_t> seed) {
  const auto scheduler = seed ? std::make_shared<Scheduler>(ranks, *seed) : nullptr;
  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(static_cast<std::size_t>(ranks));
  for (int rank = 0; rank < ranks; ++rank) devices.push_back(std::make_unique<CpuDevice>(rank, scheduler));
  return devices;
}

}  // namespace eig::impl
