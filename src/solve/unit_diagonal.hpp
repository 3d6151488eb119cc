// B scaled to a unit diagonal, which is what a metric threshold measures.
#pragma once

#include "generalized/cholesky.hpp"
#include "solve/load.hpp"

namespace eig::impl {

// Loads B at a unit diagonal, and puts its own diagonal into the runner's result.
template <class T>
ScaledMatrix<T> load_at_unit_diagonal(StageRunner& runner, std::optional<MatrixAccess>& from) {
  ScaledMatrix<T> b{runner.triangle<T>(runner.plan.triangle)};
  Arena scratch = runner.scratch();
  const Loader<T> loader(scratch, runner.dist, runner.plan.problem.upper);
  const Vector<double> scales = scratch.vector<double>(runner.dist.n);
  runner.run(Stage::load, [&](Rank& rank) {
    runner.result.metric_diagonal = loader.load(rank, from.value(), b.triangle).diagonal();
    std::vector<double> roots;
    for (const double entry : runner.result.metric_diagonal) {
      roots.push_back(1 / std::sqrt(entry));
      if (entry > 0) continue;
      throw Error({.code = ErrorCode::not_positive_definite, .leading_minor = std::ssize(roots)},
                  concatenate("B is not positive definite: its diagonal entry ", roots.size(),
                              ", counted from 1, is ", entry));
    }
    rank.queue.upload(roots, scales);
    b.triangle.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
      rank.queue.run<Weigh<T>>(block, block, scales.from(columns.begin), scales.from(columns.begin));
      rank.queue.run<Mirror<T>>(block.top_left(block.columns, block.columns));
    });
    const Profile profile = loader.survey(rank, b.triangle);
    if (!profile.is_finite) {
      throw Error({.code = ErrorCode::not_positive_definite, .leading_minor = runner.dist.n},
                  "B is not positive definite: an entry is far larger than the diagonal");
    }
    if (runner.plan.problem.task == Task::find_dependent) b.grade_and_scale(rank.queue, profile);
  });
  return b;
}

// No eigenvalue is below the threshold exactly if B, less that on its diagonal, has a Cholesky factor.
template <class T>
void test_threshold(StageRunner& runner, std::optional<MatrixAccess>& from) {
  const ScaledMatrix<T> b = load_at_unit_diagonal<T>(runner, from);
  Arena scratch = runner.scratch();
  const Cholesky<T> cholesky(scratch, runner.dist);
  runner.run(Stage::cholesky, [&](Rank& rank) {
    b.triangle.for_each_from(0, Access::write, [&](Range, Matrix<T> block) {
      const Matrix<T> diagonal{block.data, 1, block.columns, block.ld + 1, block.owner};
      fill(rank.queue, diagonal, convert<T>(1 - runner.plan.problem.metric_threshold));
    });
    runner.result.passes_threshold = cholesky.try_to_factor(rank, b.triangle) == 0;
  });
}

}  // namespace eig::impl
