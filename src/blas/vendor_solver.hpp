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
  // These lie on the device. `a` holds the lower triangle, and gets the eigenvectors if they are wanted.
  struct Buffers {
    void *a, *values;
    int* info;  // It becomes 0 on success.
    Vector<std::byte> work;
  };

  virtual ~VendorSolver() = default;

  // Returns the size of the workspace, or nothing if the vendor refuses the problem.
  virtual std::optional<Index> work_bytes(const Problem& problem) = 0;
  // Solves in the device's main queue. Returns false if the call failed.
  virtual bool solve(const Problem& problem, const Buffers& buffers) = 0;
};

// Returns null on the CPU, and if cuSOLVER cannot be loaded or started. The device must outlive the result.
std::unique_ptr<VendorSolver> open_vendor_solver(Device& device);

}  // namespace eig::impl
