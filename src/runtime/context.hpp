// What a solver owns from one call to the next: its devices, their communicators, and memory that is slow to
// get.
#pragma once

#include "blas/vendor_solver.hpp"
#include "dist/rank.hpp"
#include "plan/machine.hpp"
#include "runtime/cached_memory.hpp"
#include "storage/backing_store.hpp"

namespace eig::impl {

// One rank's memory. It lies outside the rank's thread, because freeing is safe only once all ranks have
// stopped.
struct RankResources {
  CachedMemory memory;
  std::unique_ptr<PinnedRing> ring;
  std::optional<BackingStore> store;  // It lasts for one run.
};

class Context {
 public:
  // All processes of the group construct one together.
  Context(std::shared_ptr<HostGroup> group, Placement placement);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] HostGroup& group() const { return *group_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] bool on_gpu() const { return placement_.on_gpu(); }

  // These are of the ranks in this process.
  [[nodiscard]] int local_ranks() const { return static_cast<int>(devices_.size()); }
  [[nodiscard]] Device& device(int local) const { return *devices_.at(static_cast<std::size_t>(local)); }
  [[nodiscard]] std::span<RankResources> resources() { return resources_; }

  // Returns the vendor's solver on the first rank's device, or null. The first call opens it.
  VendorSolver* vendor();

  // Runs `body` on every rank, as run_ranks() does. A failure frees the kept device memory. The context can
  // run again either way.
  void run(const std::function<void(Rank&)>& body);

  // What an earlier call found free, which spares a small solve from asking the system.
  struct Survey {
    Machine machine;
    Index free_host;
  };
  std::optional<Survey> last_survey;

 private:
  std::shared_ptr<HostGroup> group_;
  Placement placement_;
  Devices devices_;
  Communicators communicators_;
  std::vector<RankResources> resources_;
  std::optional<std::unique_ptr<VendorSolver>> vendor_;
};

}  // namespace eig::impl
