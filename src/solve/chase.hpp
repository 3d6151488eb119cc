// B = Q T Q^H for the band B, by the bulge chase. As a transform it applies that Q.
#pragma once

#include "backtransform/bulge_reflectors.hpp"
#include "backtransform/saved_bands.hpp"
#include "solve/slabs.hpp"
#include "storage/column_broadcast.hpp"

namespace eig::impl {

template <class T>
class Chase final : public Transform<T> {
 public:
  // Makes `band` tridiagonal. If eigenvectors are wanted, it keeps the reflectors or the means to make them
  // again.
  Chase(StageRunner& runner, const BandMatrix<T>& band) : runner_(runner), band_(band) {
    const Plan& plan = runner.plan;
    if (plan.slab_width > 0 && plan.keeps_sweeps) sweeps_.emplace(runner.triangle<T>(plan.sweeps));
    if (plan.slab_width > 0 && !plan.keeps_sweeps)
      saved_.emplace(runner.lasting, plan.slots > 0 ? &runner.store : nullptr, band, runner.dist);
    Arena scratch = runner.scratch();
    const BulgeChase<T> chase(scratch, runner.dist, plan.bandwidth);
    runner.run(Stage::bulge_chase, [&](Rank& rank) {
      if (sweeps_) sweeps_->clear(rank.queue);
      chase.chase(rank, band, plan.chases_in_full, [&](Index block) {
        if (saved_) saved_->save(rank.device, block);
        const Hold held = sweeps_ ? sweeps_->hold(block, Access::write) : nullptr;
        chase.run_sweeps(rank.queue, band, block, sweeps_ ? sweeps_->block(block) : Matrix<T>{});
      });
    });
  }

  void apply(const Round& round, Matrix<T> x) override {
    const Plan& plan = runner_.plan;
    const Distribution& dist = runner_.dist;
    Arena scratch = runner_.scratch();
    const BulgeReflectors<T> reflectors(scratch, dist, plan.bandwidth, plan.widest_buffer(),
                                        plan.sweep_kernel);
    std::optional<ColumnBroadcast<T>> broadcast;
    std::optional<Rechase<T>> rechase;
    sweeps_ ? void(broadcast.emplace(scratch, dist, dist.columns(0).size()))
            : void(rechase.emplace(scratch, dist, plan.bandwidth));
    const auto work = [&](Rank& rank) {
      const auto use = [&](Matrix<T> stored) { reflectors.apply(rank.queue, stored, x); };
      if (rechase) return rechase->show_blocks(rank, saved_.value(), band_, use);
      broadcast->show_blocks(rank, *sweeps_, [&](Range, Matrix<T> stored) { use(stored); });
    };
    runner_.run(Stage::bulge_reflectors, work, round.share);
  }

 private:
  StageRunner& runner_;
  BandMatrix<T> band_;
  std::optional<LowerTriangle<T>> sweeps_;
  std::optional<SavedBands<T>> saved_;
};

}  // namespace eig::impl
