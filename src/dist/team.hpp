// The ranks of one process, with their devices and communicators.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "dist/rank.hpp"

namespace eig::impl {

struct NcclTable;
class Processes;

// Where a rank that is a process runs.
struct Seat {
  using Card = std::array<std::byte, 16>;

  int node = 0;
  int ordinal = -1;  // In its own process; -1 for the CPU.
  Card card = {};

  bool operator==(const Seat&) const = default;
};

struct TeamSpec {
  // The CUDA ordinal of each rank; empty for the CPU backend.
  std::vector<int> gpus = {};
  int cpu_ranks = 1;
  // Checked mode: ranks compare every collective, every wait has a time limit, and CPU queues hold work back
  // and interleave it in an order drawn from this seed.
  std::optional<std::uint64_t> checked_seed = std::nullopt;
  // If set, the ranks talk through this table, whatever their devices. Otherwise ranks on distinct GPUs use
  // the installed NCCL, and all others the in-process communicator.
  const NcclTable* nccl = nullptr;

  // If set, each of these processes is one rank, which runs on the calling thread. See dist/seating.hpp.
  std::shared_ptr<Processes> processes = nullptr;
  std::vector<Seat> seats = {};
  bool processes_use_nccl = false;

  bool operator==(const TeamSpec&) const = default;
};

class Team {
 public:
  virtual ~Team() = default;

  // The ranks in this process.
  [[nodiscard]] virtual int local_ranks() const = 0;
  [[nodiscard]] virtual Device& device(int local_rank) const = 0;

  // The team's processes, this one included, that share this host and this one's device.
  struct Neighbours {
    int on_host = 1, on_device = 1;
  };
  [[nodiscard]] virtual Neighbours neighbours() const = 0;
  // Collective, between runs: the sum over the team's processes on this host.
  [[nodiscard]] virtual Index sum_on_host(Index own) const = 0;

  // Runs `body` on every rank, and serves Rank::on_caller meanwhile; a lone rank runs on this thread. The
  // first exception of any rank stops them all and is thrown here. Either way no queue has work left on
  // return, so memory that outlives the call can then be freed safely; device memory must not be owned by
  // `body`. The team can run again.
  virtual void run(const std::function<void(Rank&)>& body) = 0;
};

std::unique_ptr<Team> make_team(const TeamSpec& spec);

}  // namespace eig::impl
