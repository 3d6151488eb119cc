// The dense reduction in a checkpoint: the columns that are finished, and the matrix that is left.
#pragma once

#include "solve/stage_runner.hpp"
#include "tridiag/band.hpp"
#include "tridiag/reduction_points.hpp"

namespace eig::impl {

// Without a checkpoint its calls do nothing.
template <class T>
class SavedReduction {
 public:
  SavedReduction(StageRunner& runner, Vector<T> taus) : runner_(runner), taus_(taus) {}

  // Puts the saved state into `a`, and returns the points for the reduction that goes on from it.
  ReductionPoints<T> resume(Stage stage, const LowerTriangle<T>& a) {
    ReductionPoints<T> points;
    runner_.with_checkpoint([&](Rank& rank, Checkpoint& checkpoint) {
      if (checkpoint.folder.has(kSolvedRecord)) return;
      runner_.skips_work = false;
      if (checkpoint.folder.resumes()) {
        first_ = written_ = points.first = checkpoint.folder.value<Index>("reduction.columns");
        checkpoint.restore(rank, kGroup, [&](Archive& archive) { keep(archive, &a, first_); });
        checkpoint.monitor.skip(stage, 1 - std::pow(share_of(n() - first_, n()), 3));
      }
      if (checkpoint.folder.has("reduction.update.file")) {
        points.read_update = [&](Matrix<T> update) {
          checkpoint.restore(rank, kGroup,
                             [&](Archive& archive) { archive.large_matrix("update", update, true); });
        };
      }
      points.finished = [&](Range columns, const Event& ready) {
        write_aside(rank, checkpoint, a, columns, ready);
      };
      points.pass = [&](Index done, Matrix<T> update) {
        checkpoint.offer(kGroup, [this, &a, done, update](Archive& archive) {
          keep(archive, &a, done);
          if (!update.empty()) archive.large_matrix("update", update, true);
        });
        checkpoint.pass_point(rank);
      };
    });
    return points;
  }

  // Ends the reduction. `reflectors` must last as long as the solve, and is null if no vectors are made.
  void finish(const BandMatrix<T>& band, const LowerTriangle<T>* reflectors) {
    runner_.with_checkpoint([&](Rank& rank, Checkpoint& checkpoint) {
      if (runner_.skips_work) return;
      // The chase will overwrite the band, so that cannot wait for a save.
      const auto keep_band = [&](Archive& archive) {
        archive.large_matrix("band", band.diagonals.row_range({0, lesser(band.width() + 1, n())}), false);
      };
      if (first_ == n()) return checkpoint.restore(rank, "band", keep_band);
      checkpoint.note(rank, "band", keep_band);
      checkpoint.offer(kGroup,
                       [*this, reflectors](Archive& archive) mutable { keep(archive, reflectors, n()); });
      checkpoint.pass_point(rank);
    });
  }

 private:
  static constexpr const char *kGroup = "reduction", *kFinished = "reflectors";

  [[nodiscard]] Index n() const { return runner_.dist.n; }

  void keep(Archive& archive, const LowerTriangle<T>* a, Index done) {
    bool two_stage = runner_.plan.two_stage();
    Index bandwidth = runner_.plan.bandwidth;
    if (archive.saves() && archive.rank.index == 0) archive.checkpoint.folder.next.erase_group(kGroup);
    archive.value("two_stage", two_stage);
    archive.value("bandwidth", bandwidth);
    archive.value("columns", done);
    if (done == n() && runner_.plan.slab_width == 0) return;

    if (archive.saves()) share_taus(archive.rank, done);
    archive.matrix("taus", taus_.first(done).as_column());
    // At the end the band is taken out of the triangle, and has a file of its own.
    archive.triangle({.name = kFinished,
                      .columns = {0, done},
                      .written = written_,
                      .first_diagonal = done < n() ? 0 : bandwidth + 1},
                     *a);
    if (done < n()) archive.triangle({.name = "trailing", .columns = {done, n()}, .is_hermitian = true}, *a);
    if (archive.saves()) written_ = done;
  }

  // Adding a negative zero changes no bit of any number.
  void share_taus(Rank& rank, Index done) const {
    std::vector<T> own = rank.queue.download(taus_.first(done));
    for (Index j = 0; j < done; ++j) {
      if (!runner_.dist.holds(runner_.dist.block_of(j))) host_view(own)[j] = -T{};
    }
    rank.queue.upload(own, taus_);
    rank.communicator.all_reduce(rank.queue, taus_.first(done));
  }

  // Once a panel has been left out, the next save catches up.
  void write_aside(Rank& rank, Checkpoint& checkpoint, const LowerTriangle<T>& a, Range columns,
                   const Event& ready) {
    if (written_ != columns.begin) return;
    const ColumnFile file{checkpoint.folder, CheckpointFolder::file_for(kFinished), {n(), kBytes<T>, 0}};
    if (!runner_.dist.holds(runner_.dist.block_of(columns.begin)) ||
        checkpoint.write_aside(rank, ready, file, columns.begin, columns.begin,
                               as_bytes(a.part(columns.begin, columns))))
      written_ = columns.end;
  }

  StageRunner& runner_;
  Vector<T> taus_;
  Index first_ = 0;    // So many columns were finished in the saved state.
  Index written_ = 0;  // The file has this rank's columns before this one.
};

}  // namespace eig::impl
