// One rank's means to run the stages of a solve: its memory, its clock and its result.
//
// The same solve also counts the memory that a plan needs. It then takes every buffer, but run() skips the
// work. So a stage takes its buffers outside run(), and does all else inside. A solve that resumes skips
// work in the same way, up to the state that it restores.
#pragma once

#include "checkpoint/archive.hpp"
#include "plan/plan.hpp"
#include "runtime/stage_monitor.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// A checkpoint has this record once it holds all that the solve makes.
constexpr const char* kSolvedRecord = "slabs.solved";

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
              Rank* rank, Checkpoint* checkpoint = nullptr)
      : plan(given),
        dist{plan.problem.n, plan.block_width, plan.ranks, index},
        lasting(memory, Lifetime::lasting),
        store(beyond),
        result(found),
        cache_(lasting, store, plan.slots, BlockTable::largest_bytes(dist, plan.problem.type.bytes())),
        emulation_{lasting.vector<std::byte>(plan.emulation_bytes), plan.forces_emulation},
        rank_(rank),
        checkpoint_(checkpoint) {
    // This is taken without a checkpoint too, so that having one changes no plan.
    const Vector<Digest> row_sums = lasting.vector<Digest>(dist.n);
    if (checkpoint != nullptr) checkpoint->row_sums = row_sums;
  }

  const Plan& plan;
  const Distribution dist;
  Arena lasting;  // Its buffers stay to the end of the solve.
  BackingStore& store;
  RankResult& result;
  Index reducing_bytes = 0;  // The device's peak until the dense reduction has ended.
  bool skips_work = false;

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
    if (skips_work) return result.monitor.skip(stage, share);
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
    result.monitor.time(rank_->queue, skips_work ? Stage::load : stage, [&] { triangle.evict(); });
  }

  // Calls `work` on all ranks together, if the solve has a checkpoint.
  void with_checkpoint(const std::function<void(Rank&, Checkpoint&)>& work) const {
    if (checkpoint_ != nullptr) work(*rank_, *checkpoint_);
  }
  [[nodiscard]] bool has_saved(const std::string& record) const {
    return checkpoint_ != nullptr && checkpoint_->folder.has(record);
  }
  [[nodiscard]] bool resumes() const { return checkpoint_ != nullptr && checkpoint_->folder.resumes(); }

  // Restores a small part that never changes, or else notes it for the first save.
  void remember(const std::string& group, const Checkpoint::Part& part) const {
    with_checkpoint([&](Rank& rank, Checkpoint& checkpoint) {
      resumes() ? checkpoint.restore(rank, group, part) : checkpoint.note(rank, group, part);
    });
  }

  // Takes a matrix as it has been loaded, and refuses a checkpoint of another.
  template <class T>
  void identify(const std::string& name, const LowerTriangle<T>& a) const {
    remember("matrix", [&](Archive& archive) { archive.identify(name, a); });
  }

 private:
  BlockCache cache_;
  Emulation emulation_;
  Rank* rank_;
  Checkpoint* checkpoint_;
};

}  // namespace eig::impl
