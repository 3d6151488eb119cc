// One rank's means to run the stages of a solve: its memory, its clock and its result.
//
// The same solve also counts the memory that a plan needs. It then takes every buffer, but run() skips the
// work. So a stage takes its buffers outside run(), and does all else inside.
#pragma once

#include "plan/plan.hpp"
#include "runtime/stage_monitor.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// What one rank has found so far. It outlives a failure, whose report draws on it.
struct RankResult {
  std::vector<double> values;  // The whole spectrum, in the caller's units.
  Range selected;
  Range built;  // Those of the selected whose vectors are made.
  bool is_graded = false;
  std::optional<double> metric_condition;
  std::vector<double> metric_diagonal;  // Only the tasks on B at a unit diagonal give this.
  bool passes_threshold = false;
  Index iterated_vectors = 0;  // It counts those of all ranks.
  bool handed_off = false;
  bool wrote_u = false, wrote_factor = false, wrote_functions = false;  // Whether delivery has begun.
  StageMonitor monitor;
};

class StageRunner {
 public:
  // With a null `rank`, the runner only counts.
  StageRunner(const Plan& given, int index, DeviceMemory& memory, BackingStore& beyond, RankResult& found,
              Rank* rank)
      : plan(given),
        dist{plan.problem.n, plan.block_width, plan.ranks, index},
        lasting(memory, Lifetime::lasting),
        store(beyond),
        result(found),
        cache_(lasting, store, plan.slots, BlockTable::largest_bytes(dist, plan.problem.type.bytes())),
        emulation_{lasting.vector<std::byte>(plan.emulation_bytes), plan.forces_emulation},
        rank_(rank) {}

  const Plan& plan;
  const Distribution dist;
  Arena lasting;  // Its buffers stay to the end of the solve.
  BackingStore& store;
  RankResult& result;
  Index reducing_bytes = 0;  // The device's peak until the dense reduction has ended.

  [[nodiscard]] bool is_counting() const { return rank_ == nullptr; }

  // The buffers of the result stay until its scope ends.
  [[nodiscard]] Arena scratch() const { return {lasting.memory(), Lifetime::scratch}; }

  template <class T>
  [[nodiscard]] LowerTriangle<T> triangle(Residence residence) {
    return {lasting, dist, plan.slots > 0 ? &cache_ : nullptr, residence};
  }

  // Calls work(rank) on all ranks together, as the part `share` of a stage, and waits for the queue of
  // `awaited`.
  void run(Stage stage, const std::function<void(Rank&)>& work, double share = 1,
           Lane awaited = Lane::main) const {
    if (rank_ == nullptr) return;
    // The certificate uses the card's own arithmetic, as does whatever runs after the solve.
    if (stage != Stage::certificate) rank_->queue.emulation = emulation_;
    const auto end_emulation = [](Queue* queue) { queue->emulation = {}; };
    const std::unique_ptr<Queue, decltype(end_emulation)> until_the_end(&rank_->queue, end_emulation);
    result.monitor.run(
        *rank_, stage, [&] { work(*rank_); }, share, awaited);
  }

  // Ends a stage by moving out the block columns that were resident only for it.
  void evict(Stage stage, BlockTable& triangle) const {
    if (rank_ == nullptr) return triangle.evict();
    result.monitor.time(rank_->queue, stage, [&] { triangle.evict(); });
  }

 private:
  BlockCache cache_;
  Emulation emulation_;
  Rank* rank_;
};

}  // namespace eig::impl
