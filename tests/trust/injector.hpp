// Makes the library's calls fail. The linker routes them here, so the library has no hook for it.
#pragma once

#include <atomic>
#include <cerrno>
#include <functional>
#include <string_view>

#include "blas/vendor_solver.hpp"
#include "support/nccl_stand_in.hpp"

namespace eig::solve_test {

enum class Seam {
  allocation,  // An allocation of device or pinned memory fails.
  launch,
  queued_work,  // The work fails once it runs. Only the CPU has this.
  copy,
  event,
  collective,  // This needs Injector::use_nccl().
  heap,        // Operator new fails on a rank's thread.
  reserve,     // This and the next two are calls on a scratch file.
  read,
  write
};

// An injector reaches the solvers made during its life, and must outlive them. There is one at a time.
class Injector {
 public:
  static constexpr Index kNever = -1;
  // This text is in the message of a fault at the first five seams.
  static constexpr const char* kMark = "an injected fault";

  Injector();
  Injector(const Injector&) = delete;
  Injector& operator=(const Injector&) = delete;
  ~Injector();

  // The ranks will talk through NCCL's stand-in.
  void use_nccl();
  [[nodiscard]] const test::NcclStandIn& nccl() const { return nccl_; }

  // The rank's k-th call at the seam, counted from 0 and from now, fails. A file gives that errno, or with 0
  // moves only some of the bytes.
  void arm(Seam seam, int rank, Index k, int error = EIO);
  // Returns the number of calls since arm().
  Index disarm();

  [[nodiscard]] Index live_allocations() const { return live_allocations_; }

  // Each is given bytes that have just arrived, which it may spoil: on a CPU device outside checked mode,
  // through the copy-in lane; and in host memory, from a scratch file.
  std::function<void(impl::Matrix<std::byte>)> after_transfer, after_read;
  // This is given where the windows of a slab's vectors start, and may change that.
  std::function<void(std::vector<Index>&)> after_windows;
  // This is given the queue before each launch on a GPU.
  std::function<void(impl::Queue&)> before_launch;
  // This is given the device's own solver, which may be null, and returns the one to use.
  using Vendor = std::unique_ptr<impl::VendorSolver>;
  std::function<Vendor(impl::Device&, Vendor)> replace_vendor;

 private:
  friend struct Seams;

  test::NcclStandIn nccl_;
  impl::NcclTable table_;
  Seam seam_ = Seam::launch;
  int rank_ = -1, error_ = 0;
  Index k_ = kNever;
  std::atomic<Index> calls_ = 0, live_allocations_ = 0;
};

}  // namespace eig::solve_test
