// Ranks on the backend under test.
#pragma once

#include <deque>

#include "dist/nccl_communicator.hpp"
#include "dist/thread_group.hpp"
#include "runtime/context.hpp"
#include "support/backend.hpp"

namespace eig::test {

// Threads that talk through the given table, whatever their devices.
class NcclThreads final : public ThreadGroup {
 public:
  explicit NcclThreads(const NcclTable& table) : table_(table) {}

  Placement place(const PlacementRequest& request) override {
    Placement placement = ThreadGroup::place(request);
    placement.uses_nccl = placement.size() > 1;
    return placement;
  }
  Communicators connect(const Placement& placement, const Devices& devices) override {
    if (!placement.uses_nccl) return ThreadGroup::connect(placement, devices);
    return make_nccl_communicators(table_, devices, *this, placement);
  }

 private:
  const NcclTable& table_;
};

// The ranks are in checked mode, and on a GPU they share the first card.
inline PlacementRequest checked_ranks(int ranks, std::uint64_t seed = 1) {
  if (on_gpu()) return {.devices = std::vector(static_cast<std::size_t>(ranks), 0), .checked_seed = seed};
  return {.ranks = ranks, .checked_seed = seed};
}

inline std::unique_ptr<Context> make_context(
    const PlacementRequest& request,
    const std::shared_ptr<HostGroup>& group = std::make_shared<ThreadGroup>()) {
  return std::make_unique<Context>(group, group->place(request));
}

// Runs body(rank, arena) on every rank. Catch2's macros are not thread-safe, so assert afterwards.
inline void run_ranks(Context& context, const std::function<void(Rank&, Arena&)>& body) {
  std::deque<OwnArena> arenas;
  for (int r = 0; r < context.local_ranks(); ++r) arenas.emplace_back(context.device(r));
  context.run([&](Rank& rank) { body(rank, arenas[rank.local]); });
}
inline void run_ranks(const PlacementRequest& request, const std::function<void(Rank&, Arena&)>& body) {
  run_ranks(*make_context(request), body);
}

}  // namespace eig::test
