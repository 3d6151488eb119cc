// The ranks of one process, a thread each, with their devices and communicators.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "dist/rank.hpp"

namespace eig::impl {

struct NcclTable;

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

  bool operator==(const TeamSpec&) const = default;
};

class Team {
 public:
  virtual ~Team() = default;

  // The ranks in this process.
  [[nodiscard]] virtual int local_ranks() const = 0;
  [[nodiscard]] virtual Device& device(int local_rank) const = 0;

  // Runs `body` on every rank, and serves Rank::on_caller meanwhile. The first exception of any rank stops
  // them all and is thrown here. Either way no queue has work left on return, so memory that outlives the
  // call can then be freed safely; device memory must not be owned by `body`. The team can run again.
  virtual void run(const std::function<void(Rank&)>& body) = 0;
};

std::unique_ptr<Team> make_team(const TeamSpec& spec);

}  // namespace eig::impl
