// The eigensolver of a device's vendor, to which a small problem may be handed: cusolverDnXsyevd.
#pragma once

#include <optional>

#include "device/device.hpp"

namespace eig::impl {

class VendorSolver {
 public:
  struct Problem {
    Index n, ld;
    bool is_single, is_complex, vectors;

    bool operator==(const Problem&) const = default;
  };
  // On the device. `a` holds the lower triangle, and gets the eigenvectors if they are wanted.
  struct Buffers {
    void *a, *values;
    int* info;  // Becomes 0 on success.
    Vector<std::byte> work;
  };

  virtual ~VendorSolver() = default;

  // Nothing if it refuses the problem.
  virtual std::optional<Index> work_bytes(const Problem& problem) = 0;
  // In the device's main queue. False if the call failed.
  virtual bool solve(const Problem& problem, const Buffers& buffers) = 0;
};

// Null on the CPU backend, and if cuSOLVER cannot be loaded or started. The device must outlive it.
std::unique_ptr<VendorSolver> open_vendor_solver(Device& device);

}  // namespace eig::impl
