// A strict stand-in for NCCL, for thread ranks on the CPU or on one GPU.
//
// Every call returns "in progress" and advances only when polled. It refuses a call from the wrong thread,
// device or queue, a call while another is in progress, calls that differ among the ranks, and any use after
// an abort. Like NCCL, it waits for ever for a rank that does not come. Like NCCL 2.23 to 2.25, it keeps each
// collective in the storage of the calling thread until the next call, so that thread must not end before.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dist/nccl.hpp"

namespace eig::test {

class NcclStandIn {
 public:
  enum class Fault {
    while_connecting,  // It shows when the next connection is polled.
    in_call,           // The next collective returns it.
    in_progress,       // The next collective begins, and then fails.
    after_call,        // The next collective is enqueued, and later polls show it.
    slow,              // The next collective stays in progress for a while after the others' have ended.
    stall,             // The next connection or collective never ends.
    bad_link,          // The next collective delivers a wrong number.
  };

  // The stand-in must outlive the contexts that use its table.
  explicit NcclStandIn(int version = impl::nccl::kLeastVersion);
  ~NcclStandIn();

  [[nodiscard]] const impl::NcclTable& table() const { return table_; }

  // The rank meets the fault once. The first four are system errors.
  void inject(Fault fault, int rank);

  // Returns the calls that it has refused.
  [[nodiscard]] std::vector<std::string> misuses() const;
  // Each counts over all ranks.
  [[nodiscard]] int communicators_made() const;
  [[nodiscard]] int communicators_alive() const;
  [[nodiscard]] int collectives() const;
  [[nodiscard]] int calls_in_progress() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  impl::NcclTable table_;
};

}  // namespace eig::test
