// Keeps solvers that use NCCL on the same GPUs from running at once.
#pragma once

#include <vector>

namespace eig::impl {

// Holds some GPUs against all other solvers of this process that use NCCL. The kernels of two communicators,
// if they start in different orders on two cards, can wait for each other for ever.
class NcclLock {
 public:
  // Waits until all of these GPUs are free.
  explicit NcclLock(std::vector<int> ordinals);
  NcclLock(const NcclLock&) = delete;
  NcclLock& operator=(const NcclLock&) = delete;
  ~NcclLock();

 private:
  std::vector<int> ordinals_;
};

}  // namespace eig::impl
