#include "backend/cpu/cpu_device.hpp"

#include <cstring>

#include "backend/host.hpp"

namespace eig::impl {

namespace {

class CpuQueue : public Queue {
 public:
  using Queue::Queue;
  void abandon() noexcept override {}

 protected:
  void submit(std::function<void()> task) override { task(); }
  std::shared_ptr<void> mark() override { return nullptr; }
  void wait_in_queue(const std::shared_ptr<void>& /*mark*/) override {}
  void wait_on_host(const std::shared_ptr<void>& /*mark*/) override {}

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
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int rank) : Device(rank, {}) {}

  Queue& queue() override { return queue_; }
  Queue& transfer_queue() override { return transfer_queue_; }
  Memory allocate(Index bytes) override { return allocate_host(bytes); }
  Memory allocate_pinned(Index bytes) override { return allocate_host(bytes); }
  [[nodiscard]] Index free_bytes() const override { return free_host_bytes(); }

 private:
  CpuQueue queue_{*this}, transfer_queue_{*this};
};

}  // namespace

std::vector<std::unique_ptr<Device>> make_cpu_devices(int ranks, std::optional<std::uint64_t> /*seed*/) {
  std::vector<std::unique_ptr<Device>> devices;
  for (int rank = 0; rank < ranks; ++rank) devices.push_back(std::make_unique<CpuDevice>(rank));
  return devices;
}

}  // namespace eig::impl
