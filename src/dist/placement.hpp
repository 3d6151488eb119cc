// Where each rank runs.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "eig/options.hpp"

namespace eig::impl {

// What carries the data among ranks. MPI is for processes, and its copies go through the host.
enum class TransportChoice { automatic, nccl, mpi, copies };

// What the options ask for.
struct PlacementRequest {
  Backend backend = Backend::automatic;
  std::vector<int> devices = {};
  std::optional<int> ranks = std::nullopt;
  TransportChoice transport = TransportChoice::automatic;
  std::optional<std::uint64_t> checked_seed = std::nullopt;
  std::chrono::milliseconds time_limit = std::chrono::minutes(10);
};

struct RankLocation {
  using Card = std::array<std::byte, 16>;

  int process = 0;
  int host = 0;      // The lowest process on the same machine.
  int ordinal = -1;  // CUDA's number for the card in the rank's own process, or -1 for the CPU.
  Card card = {};    // Ranks of one host that share a device have the same card.

  bool operator==(const RankLocation&) const = default;
};

// All processes hold the same placement, so all or none of them find that it has changed.
struct Placement {
  std::vector<RankLocation> ranks;
  bool uses_nccl = false;
  // In checked mode the ranks compare every collective, and CPU queues hold work back and interleave it in an
  // order drawn from this seed.
  std::optional<std::uint64_t> checked_seed = std::nullopt;
  // A collective fails if it is unfinished after this long. In checked mode any wait does.
  std::chrono::milliseconds time_limit = PlacementRequest().time_limit;

  [[nodiscard]] int size() const { return static_cast<int>(ranks.size()); }
  [[nodiscard]] bool on_gpu() const { return ranks.front().ordinal >= 0; }
  // These count the given rank too.
  [[nodiscard]] int ranks_on_host(int rank) const;
  [[nodiscard]] int ranks_on_device(int rank) const;
  [[nodiscard]] bool has_distinct_gpus() const;

  bool operator==(const Placement&) const = default;
};

// Returns the GPUs that the request names, or else the first if one answers; none means the CPU backend. It
// refuses a request that contradicts itself or names a GPU that is not here.
std::vector<int> choose_gpus(const PlacementRequest& request);

}  // namespace eig::impl
