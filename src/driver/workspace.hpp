// Every stage of one rank, with its device memory. The plan counts what this constructor takes.
#pragma once

#include <optional>

#include "backtransform/bulge_reflectors.hpp"
#include "backtransform/panel_reflectors.hpp"
#include "divide/merge_tree.hpp"
#include "driver/hand_off.hpp"
#include "driver/metric_stages.hpp"
#include "storage/load.hpp"
#include "tridiag/band_reduction.hpp"
#include "tridiag/bulge_chase.hpp"
#include "tridiag/grading.hpp"
#include "tridiag/one_stage.hpp"
#include "verify/certificate.hpp"

namespace eig::impl {

template <class T>
struct Workspace {
  Workspace(Arena& arena, Spill& spill, const Plan& plan, int rank)
      : layout{plan.problem.n, plan.block_width, plan.ranks, rank},
        tree_shape{layout.n, plan.leaf_size, kEpsilon<T>, plan.problem.vectors, plan.tile},
        cache(arena, spill, plan.slots, BlockTable::largest_bytes(layout, kBytes<T>)),
        a(arena, layout, plan.slots > 0 ? &cache : nullptr, plan.triangle),
        taus(arena.vector<T>(layout.n)),
        band(arena, layout.n, plan.bandwidth),
        tridiagonal(arena.vector<double>(2 * layout.n)),
        tree(arena, tree_shape),
        certificate(arena, layout, plan.slab_width) {
    if (plan.two_stage()) chase.emplace(arena, layout);
    if (plan.problem.form)
      metric.emplace(arena, layout, plan, plan.slots > 0 ? &cache : nullptr, certificate.tiles());
    if (plan.vendor_bytes) hand_off.emplace(arena, layout.n, plan.slab_width > 0, *plan.vendor_bytes);
    take_for_reduction(arena, plan);
    bytes_reducing = arena.end_phase();
    if (plan.problem.factor) for_a_while(arena, metric->factor_writer);
    if (plan.slab_width > 0) take_for_vectors(arena, plan);
    bytes_afterwards = arena.end_phase();
  }

  // The stages in a scope run one after another, and so share their memory.
  template <class Stage, class... Sizes>
  void for_a_while(Arena& arena, std::optional<Stage>& stage, const Sizes&... sizes) {
    const Arena::Scope scope(arena);
    stage.emplace(arena, layout, sizes...);
  }

  void take_for_loading(Arena& arena, const Plan& plan) {
    const Arena::Scope scope(arena);
    if (metric) {
      metric->b.borrow(arena);
      for_a_while(arena, metric->cholesky);
      for_a_while(arena, metric->condition);
      for_a_while(arena, metric->standard_form, metric->form);
    }
    for_a_while(arena, loader, plan.problem.upper);
  }

  void take_for_reduction(Arena& arena, const Plan& plan) {
    const Arena::Scope scope(arena);
    a.borrow(arena);
    take_for_loading(arena, plan);
    for_a_while(arena, permutation, plan.deferred_columns);
    if (plan.two_stage()) {
      for_a_while(arena, band_reduction, plan.bandwidth, plan.deferred_columns, plan.splits_a_v(),
                  plan.split);
    } else {
      for_a_while(arena, one_stage, plan.deferred_columns);
    }
  }

  void take_for_vectors(Arena& arena, const Plan& plan) {
    slab = arena.matrix<T>(layout.n, plan.slab_width);
    panel_reflectors.emplace(arena, layout, plan.bandwidth, plan.group_width, plan.slab_width, plan.split);
    if (plan.two_stage()) {
      sweeps.emplace(arena, layout, plan.slots > 0 ? &cache : nullptr, plan.sweeps);
      for_a_while(arena, bulge_reflectors, plan.bandwidth, plan.slab_width, plan.sweep_kernel);
    }
    for_a_while(arena, row_permutation, lesser(plan.slab_width, plan.tile));
    if (metric) for_a_while(arena, metric->vectors, metric->form, plan.slab_width);
    const Arena::Scope scope(arena);
    slab_builder.emplace(arena, tree_shape, plan.slab_width);
  }

  Index bytes_reducing = 0, bytes_afterwards = 0;  // The arena's peak in each phase.
  Layout layout;
  DivideShape tree_shape;
  BlockCache cache;
  BlockColumns<T> a;  // A, and then the reflectors of its reduction.
  Vector<T> taus;
  BandMatrix<T> band;
  Vector<double> tridiagonal;
  MergeTree tree;
  Certificate<T> certificate;
  std::optional<MetricStages<T>> metric;
  std::optional<Loader<T>> loader;
  std::optional<HandOff<T>> hand_off;
  std::optional<SymmetricPermutation<T>> permutation;
  std::optional<RowPermutation<T>> row_permutation;
  std::optional<OneStageReduction<T>> one_stage;
  std::optional<BandReduction<T>> band_reduction;
  std::optional<BulgeChase<T>> chase;
  std::optional<BlockColumns<T>> sweeps;  // The reflectors of the chase.
  Matrix<T> slab;
  std::optional<SlabBuilder<T>> slab_builder;
  std::optional<BulgeReflectors<T>> bulge_reflectors;
  std::optional<PanelReflectors<T>> panel_reflectors;
};

}  // namespace eig::impl
