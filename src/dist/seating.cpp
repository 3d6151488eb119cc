#include "dist/seating.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "dist/processes.hpp"
#ifdef EIGMG_WITH_CUDA
#include "backend/cuda/gpu.hpp"
#endif

namespace eig::impl {

namespace {

// Ordinals mean nothing to another process, which may see other cards.
Seat::Card identify([[maybe_unused]] int ordinal) {
  Seat::Card card{};
#ifdef EIGMG_WITH_CUDA
  cudaDeviceProp found{};
  check(cudaGetDeviceProperties(&found, ordinal), "cudaGetDeviceProperties");
  static_assert(sizeof found.uuid == sizeof card);
  std::memcpy(card.data(), &found.uuid, sizeof card);
#endif
  return card;
}

}  // namespace

TeamSpec seat_processes(const std::shared_ptr<Processes>& processes, const std::vector<int>& candidates,
                        std::optional<bool> over_nccl) {
  const std::vector<int> nodes = processes->all_gather(processes->node());
  const auto on_node = std::count(nodes.begin(), nodes.begin() + processes->rank(), processes->node());

  TeamSpec spec{.processes = processes};
  Seat mine{.node = processes->node()};
  if (!candidates.empty()) {
    mine.ordinal = candidates[static_cast<std::size_t>(on_node) % candidates.size()];
    mine.card = identify(mine.ordinal);
    spec.gpus = {mine.ordinal};
  }
  spec.seats = processes->all_gather(mine);

  std::set<std::pair<int, Seat::Card>> cards;
  for (const Seat& seat : spec.seats) {
    if (seat.ordinal >= 0) cards.emplace(seat.node, seat.card);
  }
  if (mine.ordinal < 0 && !cards.empty()) {
    fail(ErrorCode::no_device, "rank ", processes->rank(), " has no GPU, but other ranks have");
  }
  if (over_nccl.value_or(false) && cards.empty()) {
    fail(ErrorCode::invalid_argument, "transport nccl needs the CUDA backend, but the CPU is in use");
  }
  spec.processes_use_nccl = over_nccl.value_or(cards.size() == spec.seats.size());
  return spec;
}

}  // namespace eig::impl
