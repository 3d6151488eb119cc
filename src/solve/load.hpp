// The first stage: the caller's matrix becomes a scaled triangle on the ranks.
#pragma once

#include "access/load.hpp"
#include "solve/stage_runner.hpp"
#include "tridiag/grading.hpp"

namespace eig::impl {

// The eigenvalues of `triangle`, times 2^exponent, are those of the problem.
template <class T>
struct ScaledMatrix {
  LowerTriangle<T> triangle;
  int exponent = 0;
  Grading grading = {};

  // Scales the triangle, of which `profile` was taken, so that no norm overflows and small rows survive.
  void grade_and_scale(Queue& queue, const Profile& profile) {
    grading = find_grading(profile);
    exponent += normalize(queue, triangle, profile, grading.is_graded ? kHighExponent<T> : 0);
  }

  void keep(Archive& archive) {
    archive.value("exponent", exponent);
    archive.value("is_graded", grading.is_graded);
    archive.list("order", grading.order);
  }
};

// `from` is absent while the runner counts.
template <class T>
ScaledMatrix<T> load(StageRunner& runner, std::optional<MatrixAccess>& from) {
  ScaledMatrix<T> a{runner.triangle<T>(runner.plan.triangle)};
  Arena scratch = runner.scratch();
  const Loader<T> loader(scratch, runner.dist, runner.plan.problem.upper);
  runner.run(Stage::load, [&](Rank& rank) {
    const Profile profile = loader.load(rank, from.value(), a.triangle);
    runner.identify("A", a.triangle);
    a.grade_and_scale(rank.queue, profile);
  });
  runner.skips_work = runner.resumes();
  return a;
}

}  // namespace eig::impl
