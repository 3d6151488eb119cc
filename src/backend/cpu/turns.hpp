// The order in which the CPU operations of all ranks and solvers get the cores and the BLAS.
#pragma once

namespace eig::impl {

// An operation holds a CpuTurn while it runs, and its thread takes no second one meanwhile.
//
// A threaded operation takes all cores, so only one runs at a time. OpenBLAS has one pool for the process,
// and callers that find it busy spin, which can cost a hundred times the product.
//
// fork() waits until no turn is held. OpenBLAS stops its threads before a fork, which hangs the parent if
// they are at work, and a child would inherit the locks that a call holds.
class CpuTurn {
 public:
  CpuTurn();
  CpuTurn(const CpuTurn&) = delete;
  CpuTurn& operator=(const CpuTurn&) = delete;
  ~CpuTurn();
};

[[nodiscard]] inline CpuTurn turn_on_cores() { return {}; }

// Sets how many turns may be held at once while the BLAS has one thread. At first there is no bound.
void limit_turns(int most);

}  // namespace eig::impl
