// The factors of Q in A = Q B Q^H, where B is the band.
#pragma once

#include "backtransform/panel_reflectors.hpp"
#include "solve/slabs.hpp"
#include "tridiag/grading.hpp"

namespace eig::impl {

// The reflectors of the dense reduction, which lie where A was.
template <class T>
class PanelTransform final : public Transform<T> {
 public:
  PanelTransform(StageRunner& runner, LowerTriangle<T> v, Vector<T> taus)
      : runner_(runner),
        v_(std::move(v)),
        taus_(taus),
        groups_(runner.lasting, runner.dist, runner.plan.bandwidth, runner.plan.group_width) {}

  [[nodiscard]] const LowerTriangle<T>& reflectors() const { return v_; }

  void apply(const Round& round, Matrix<T> x) override {
    const Plan& plan = runner_.plan;
    Arena scratch = runner_.scratch();
    const PanelReflectors<T> reflectors(scratch, runner_.dist, plan.group_width, plan.slab_width, plan.split);
    const auto work = [&](Rank& rank) {
      if (!std::exchange(has_groups_, true)) groups_.form(rank.queue, v_, taus_);
      reflectors.apply(rank, v_, taus_, groups_, x);
    };
    runner_.run(Stage::panel_reflectors, work, round.share);
  }

 private:
  StageRunner& runner_;
  LowerTriangle<T> v_;
  Vector<T> taus_;
  ReflectorGroups<T> groups_;
  bool has_groups_ = false;
};

// The permutation that put a graded matrix's large rows first. With an empty `order` it only counts its
// memory.
template <class T>
class RowOrderTransform final : public Transform<T> {
 public:
  RowOrderTransform(StageRunner& runner, std::vector<Index> order)
      : runner_(runner), order_(std::move(order)) {}

  void apply(const Round& /*round*/, Matrix<T> x) override {
    Arena scratch = runner_.scratch();
    const RowPermutation<T> permutation(scratch, runner_.dist,
                                        lesser(runner_.plan.slab_width, runner_.plan.tile));
    if (order_.empty()) return;
    runner_.run(
        Stage::panel_reflectors, [&](Rank& rank) { permutation.undo(rank.queue, order_, x); }, 0);
  }

 private:
  StageRunner& runner_;
  std::vector<Index> order_;
};

}  // namespace eig::impl
