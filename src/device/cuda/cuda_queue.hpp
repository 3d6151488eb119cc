// A queue that is a CUDA stream.
#pragma once

#include "device/cuda/gpu.hpp"

namespace eig::impl {

class CudaQueue final : public Queue {
 public:
  // The device must be current, here and at destruction.
  CudaQueue(Device& device, const LaneTraits& lane);

  [[nodiscard]] const Gpu* gpu() const override { return &gpu_; }
  [[nodiscard]] bool is_pending(const Event& event) const override;
  void abandon() noexcept override;

 private:
  void submit(std::function<void()> task) override;
  void copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) override;
  void upload_bytes(std::span<const std::byte> from, void* to) override;
  std::shared_ptr<void> mark() override;
  void wait_in_queue(const std::shared_ptr<void>& mark) override;
  void wait_on_host(const std::shared_ptr<void>& mark) override;

  Gpu gpu_;
  bool has_peers_;                                        // Whether the process sees other GPUs.
  std::shared_ptr<void> stream_, blas_workspace_, blas_;  // They own what gpu_ points to.
};

// Enqueues a copy from one GPU's memory to another's. Unlike CUDA's plain copies, this serves memory pools
// that the other card cannot map.
void copy_between_gpus(const Gpu& gpu, Matrix<std::byte> from, int from_ordinal, Matrix<std::byte> to,
                       int to_ordinal);

}  // namespace eig::impl
