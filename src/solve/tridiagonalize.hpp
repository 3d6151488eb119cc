// A = Q T Q^H, in one stage or by way of a band.
#pragma once

#include "divide/merge_tree.hpp"
#include "solve/chase.hpp"
#include "solve/load.hpp"
#include "solve/saved_reduction.hpp"
#include "solve/transforms.hpp"
#include "tridiag/band_reduction.hpp"
#include "tridiag/one_stage.hpp"

namespace eig::impl {

template <class T>
struct BandForm {
  BandMatrix<T> band;  // The one-stage reduction leaves a band of width 1, which is real.
  Transforms<T> q;     // It is empty if the plan makes no eigenvectors.
};

template <class T>
void order_rows(StageRunner& runner, Stage stage, const ScaledMatrix<T>& a) {
  Arena scratch = runner.scratch();
  const SymmetricPermutation<T> permutation(scratch, runner.dist, runner.plan.deferred_columns);
  if (a.grading.order.empty()) return;
  runner.run(
      stage, [&](Rank& rank) { permutation.apply(rank, a.triangle, a.grading.order); }, 0);
}

// Leaves the band in `a`, with the reflectors under it.
template <class T>
void reduce_dense(StageRunner& runner, const ScaledMatrix<T>& a, Vector<T> taus,
                  const ReductionPoints<T>& points) {
  const Plan& plan = runner.plan;
  Arena scratch = runner.scratch();
  if (plan.two_stage()) {
    BandReduction<T> reduction(scratch, runner.dist, plan.bandwidth, plan.deferred_columns, plan.hemm_kernel,
                               plan.split, plan.chunk_rows);
    if (a.grading.is_graded) reduction.keep_small_entries();
    runner.run(Stage::band_reduction, [&](Rank& rank) { reduction.reduce(rank, a.triangle, taus, points); });
  } else {
    OneStageReduction<T> reduction(scratch, runner.dist, plan.deferred_columns);
    runner.run(Stage::tridiagonalization,
               [&](Rank& rank) { reduction.reduce(rank, a.triangle, taus, points); });
  }
}

template <class T>
Tridiagonal read_tridiagonal(StageRunner& runner, Stage stage, const BandMatrix<T>& band) {
  const Index n = band.n();
  Arena scratch = runner.scratch();
  const Vector<double> diagonals = scratch.vector<double>(2 * n);
  Tridiagonal t;
  const auto work = [&](Rank& rank) {
    rank.queue.run<ReadTridiagonal<T>>(band, diagonals.as_matrix(n, 2, n));
    const std::vector<double> both = rank.queue.download(diagonals);
    t = {{both.begin(), both.begin() + n}, {both.begin() + n, both.end() - 1}};
  };
  runner.run(stage, work, 0);
  return t;
}

template <class T>
BandForm<T> reduce_to_band(StageRunner& runner, ScaledMatrix<T> a) {
  const Plan& plan = runner.plan;
  const Stage dense = plan.two_stage() ? Stage::band_reduction : Stage::tridiagonalization;
  const Vector<T> taus = runner.lasting.vector<T>(plan.problem.n);
  order_rows(runner, dense, a);
  SavedReduction<T> saved(runner, taus);
  reduce_dense(runner, a, taus, saved.resume(dense, a.triangle));
  const BandMatrix<T> band(runner.lasting, plan.problem.n, plan.bandwidth);
  runner.run(
      dense, [&](Rank& rank) { gather_band(rank, a.triangle, taus, band); }, 0);
  runner.evict(dense, a.triangle);
  runner.reducing_bytes = runner.lasting.memory().end_phase();

  BandForm<T> form{band, {}};
  const LowerTriangle<T>* reflectors = nullptr;
  if (plan.slab_width > 0) {
    auto panels = std::make_unique<PanelTransform<T>>(runner, std::move(a.triangle), taus);
    reflectors = &panels->reflectors();
    form.q.push_back(std::move(panels));
    form.q.push_back(std::make_unique<RowOrderTransform<T>>(runner, std::move(a.grading.order)));
  }
  saved.finish(band, reflectors);
  return form;
}

// Finishes the reduction, and puts the chase's factor at the front of `q`.
template <class T>
Tridiagonal tridiagonalize(StageRunner& runner, const BandMatrix<T>& band, Transforms<T>& q) {
  if (!runner.plan.two_stage()) return read_tridiagonal(runner, Stage::tridiagonalization, band);
  q.insert(q.begin(), std::make_unique<Chase<T>>(runner, band));
  return read_tridiagonal(runner, Stage::bulge_chase, band);
}

}  // namespace eig::impl
