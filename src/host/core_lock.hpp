// The order in which the CPU operations of all ranks and solvers get the cores and the BLAS.
#pragma once

namespace eig::impl {

// An operation holds a CoreLock while it runs, and its thread takes no second one meanwhile.
//
// A threaded operation takes all cores, so only one runs at a time. OpenBLAS has one pool for the process,
// and callers that find it busy spin, which can cost a hundred times the product.
//
// fork() waits until no CoreLock is held. OpenBLAS stops its threads before a fork, which hangs the parent if
// they are at work, and a child would inherit the locks that a call holds.
class CoreLock {
 public:
  CoreLock();
  CoreLock(const CoreLock&) = delete;
  CoreLock& operator=(const CoreLock&) = delete;
  ~CoreLock();
};

[[nodiscard]] inline CoreLock lock_cores() { return {}; }

// Sets how many CoreLocks may be held at once while the BLAS has one thread. At first there is no bound.
void limit_core_locks(int most);

}  // namespace eig::impl
