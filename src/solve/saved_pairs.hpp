// The eigenpairs in a checkpoint, with what their source and their consumers carry from round to round.
#pragma once

#include "solve/operands.hpp"
#include "solve/slabs.hpp"

namespace eig::impl {

// It is the last consumer, and passes a point after each round. Without a checkpoint it only takes its
// memory.
template <class T>
class SavedPairs final : public SlabConsumer<T> {
 public:
  SavedPairs(StageRunner& runner, OpenOperands& operands, SlabSource<T>& source, const Consumers<T>& others)
      : runner_(runner), operands_(operands), source_(source), others_(others), values_(source.values()) {
    runner.with_checkpoint([&](Rank&, Checkpoint& checkpoint) {
      if (checkpoint.folder.has("slabs.values"))
        saved_values_ = checkpoint.folder.list<double>("slabs.values");
      if (std::exchange(runner.skips_work, false)) values_ = saved_values_;
    });
  }

  // Returns the source's eigenvalues, or the saved ones if the source has not had to run.
  [[nodiscard]] std::span<const double> values() const { return values_; }

  void start(std::span<const double> /*scaled_values*/) override {}
  Range needed() override { return operands_.saved_vectors != nullptr ? runner_.result.selected : Range{}; }

  // Restores the saved rounds, and returns how many vectors they made.
  Index resume() {
    Arena scratch = runner_.scratch();
    const Matrix<std::byte> spare = take_spare(scratch);
    built_ = runner_.result.built;
    runner_.with_checkpoint([&](Rank& rank, Checkpoint& checkpoint) {
      const bool is_solved = checkpoint.folder.has(kSolvedRecord), has_slabs = !saved_values_.empty();
      if (has_slabs && (is_solved || continues(checkpoint.folder))) {
        checkpoint.restore(rank, kSlabGroup, [&](Archive& archive) { restore(archive, spare); });
        for (const Stage stage : kStagesOfRounds)
          checkpoint.monitor.skip(stage, share_of(made_, built_.size()));
      } else if (built_.empty()) {
        pass_point(rank, checkpoint, {}, spare);
      } else {
        // The saved vectors leave the state before their file is written again.
        checkpoint.forget(rank, kSlabGroup);
        checkpoint.pass_point(rank, has_slabs);
      }
    });
    return made_;
  }

  void take(const Round& round, Matrix<T> x) override {
    Arena scratch = runner_.scratch();
    const Matrix<std::byte> spare = take_spare(scratch);
    runner_.with_checkpoint([&](Rank& rank, Checkpoint& checkpoint) {
      const SavedVectors::Slab slab{
          {made_, round.end - built_.begin}, round.columns.begin - built_.begin, as_bytes(x)};
      made_ = slab.round.end;
      if (SavedVectors* const vectors = operands_.saved_vectors) {
        checkpoint.monitor.time(rank.queue, vectors->is_eager() ? Stage::deliver : Stage::checkpoint,
                                [&] { vectors->add(rank, slab); });
      }
      pass_point(rank, checkpoint, slab, spare);
    });
  }

 private:
  [[nodiscard]] bool is_solved() const { return made_ == built_.size(); }

  Matrix<std::byte> take_spare(Arena& scratch) const {
    return as_bytes(
        scratch.matrix<T>(runner_.dist.n, lesser(runner_.plan.slab_width, runner_.plan.group_width)));
  }

  // Vectors are orthogonal to the saved ones only if they come the same way from the same tree. Another kind
  // of card rounds the chase differently, and the rounds then start again.
  [[nodiscard]] bool continues(const CheckpointFolder& folder) const {
    const Plan& plan = runner_.plan;
    return std::ranges::equal(values_, saved_values_) &&
           folder.value<Index>("slabs.leaf_size") == plan.leaf_size &&
           (folder.value<Index>("slabs.iterates") == 1) == plan.iterates &&
           (folder.value<Index>("slabs.two_stage") == 1) == plan.two_stage();
  }

  // Returns the matrix from which delivered vectors can be read back, or null.
  MatrixAccess* delivered() const {
    if (operands_.copy_of_u) return &*operands_.copy_of_u;
    return operands_.u && operands_.u->matrix.is_array() ? &*operands_.u : nullptr;
  }

  void keep_rounds(Archive& archive) {
    std::vector<double> values(values_.begin(), values_.end());
    Index leaf_size = runner_.plan.leaf_size;
    bool two_stage = runner_.plan.two_stage(), iterates = runner_.plan.iterates, solved = true;
    archive.list("values", values);
    archive.value("leaf_size", leaf_size);
    archive.value("two_stage", two_stage);
    archive.value("iterates", iterates);
    archive.value("made", made_);
    archive.value("iterated", runner_.result.iterated_vectors);
    others_.keep(archive);
    is_solved() ? archive.value("solved", solved) : source_.keep(archive);
  }

  void restore(Archive& archive, Matrix<std::byte> spare) {
    keep_rounds(archive);
    if (operands_.saved_vectors == nullptr || made_ == 0) return;
    RankResult& result = runner_.result;
    operands_.saved_vectors->restore(archive, made_, spare, [&](Range columns, Matrix<std::byte> x) {
      const double* const values = result.values.data() + built_.begin;
      result.wrote_u = operands_.u.has_value();
      for (std::optional<MatrixAccess>* to : {&operands_.copy_of_u, &operands_.u}) {
        if (*to)
          (*to)->write(archive.rank, 0, columns.begin, x, {values + columns.begin, values + columns.end});
      }
    });
  }

  void pass_point(Rank& rank, Checkpoint& checkpoint, const SavedVectors::Slab& slab,
                  Matrix<std::byte> spare) {
    SavedVectors* const vectors = made_ > 0 ? operands_.saved_vectors : nullptr;
    if (vectors != nullptr && !vectors->reaches(slab) && delivered() == nullptr) {
      checkpoint.withdraw(kSlabGroup);  // A callback has taken vectors that were never saved.
      return checkpoint.pass_point(rank);
    }
    checkpoint.offer(kSlabGroup, [this, vectors, slab, spare](Archive& archive) {
      keep_rounds(archive);
      if (vectors != nullptr) vectors->save(archive, slab, delivered(), spare);
    });
    if (!is_solved()) return checkpoint.pass_point(rank);

    for (const char* group : {"factor", "reduction", "band"}) checkpoint.forget(rank, group);
    // The check can still save the vectors, but the sums of functions are gone by then.
    const bool has_functions = runner_.plan.problem.functions > 0;
    checkpoint.pass_point(rank, operands_.keeps_checkpoint || (operands_.is_checked && has_functions));
    if (checkpoint.is_behind() && operands_.is_checked)
      checkpoint.note(rank, kSlabGroup, [this](Archive& archive) { keep_rounds(archive); });
  }

  StageRunner& runner_;
  OpenOperands& operands_;
  SlabSource<T>& source_;
  Consumers<T> others_;
  std::span<const double> values_;
  std::vector<double> saved_values_;
  Range built_;
  Index made_ = 0;
};

}  // namespace eig::impl
