// The hosts behind a solver's ranks: the threads of one process, or the processes of an MPI communicator.
// Code above this folder uses a group without asking which kind it is.
#pragma once

#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "dist/placement.hpp"
#include "eig/processes.hpp"

namespace eig::impl {

class Communicator;
using Devices = std::vector<std::unique_ptr<Device>>;
using Communicators = std::vector<std::unique_ptr<Communicator>>;

// Messages of the given sizes for each process, or from each process, one after another.
struct Messages {
  std::byte* data;
  std::span<const Index> bytes;
};

class HostGroup {
 public:
  static constexpr Index kNoneReturned = std::numeric_limits<Index>::max();

  virtual ~HostGroup() = default;

  // ---- Among processes. All of them make the same calls, within run_collectively().

  [[nodiscard]] virtual int process() const = 0;
  [[nodiscard]] virtual int processes() const = 0;

  // Runs `work` in every process, and throws in all if it throws in any. A process whose own exception is not
  // a plain Error gets that back; all others get the same Error. Calls may nest.
  virtual void run_collectively(const std::function<void()>& work) = 0;

  template <class T>
  std::vector<T> all_gather(const T& mine) {
    std::vector<T> all(static_cast<std::size_t>(processes()));
    gather_processes(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }
  virtual void all_to_all(Messages out, Messages in) = 0;
  [[nodiscard]] bool holds_for_all(bool holds);
  // Returns the sum over the processes of this machine.
  [[nodiscard]] Index sum_on_host(Index own);
  // Returns the root's text in every process.
  std::string share(std::string text, int root = 0);
  // Refuses lines that are not the same in all processes, and quotes the first that differs.
  void require_same(const std::string& lines);
  // Refuses a caller's array that these ranks cannot all read or write.
  virtual void require_reachable(const std::string& name, bool is_block_cyclic, bool is_output) const = 0;

  virtual Placement place(const PlacementRequest& request) = 0;
  // Returns a communicator for each device of this process.
  virtual Communicators connect(const Placement& placement, const Devices& devices) = 0;
  // Calls `run_local_ranks`, and then throws the first failure that any rank has reported.
  virtual void run(const Placement& placement, const std::function<void()>& run_local_ranks) = 0;

  // ---- Among ranks, within run().

  // Returns the bytes of all ranks in rank order; all give equally many. It calls `watch` again and again
  // while it waits, and that throws to end the wait.
  virtual std::vector<std::byte> gather(int rank, std::span<const std::byte> mine,
                                        const std::function<void()>& watch) = 0;

  // Keeps the run's first failure. Another process's failure comes back as an Error that describes it.
  virtual void report_failure(std::exception_ptr failure) noexcept = 0;
  [[nodiscard]] virtual std::exception_ptr failure() = 0;

  // Notes that a rank has finished its work after so many collectives, which lets others see that they wait
  // in vain. Processes need not keep this, since their barriers see such a mismatch.
  virtual void report_return(Index /*collectives*/) {}
  [[nodiscard]] virtual Index earliest_return() { return kNoneReturned; }

 protected:
  // Returns the lowest process on this machine.
  [[nodiscard]] virtual int host() const = 0;
  virtual void gather_processes(std::span<const std::byte> mine, std::span<std::byte> all) = 0;
  virtual void broadcast(std::span<std::byte> data, int root) = 0;
};

}  // namespace eig::impl

struct eig::Processes::Details {
  std::shared_ptr<impl::HostGroup> group;
};
