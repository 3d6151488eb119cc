// B on the ranks: its units, the directions that are dropped from it, and its Cholesky factor L.
#pragma once

#include "access/load.hpp"
#include "generalized/cholesky.hpp"
#include "generalized/condition.hpp"
#include "generalized/deflation.hpp"
#include "generalized/factor_writer.hpp"
#include "generalized/metric_units.hpp"
#include "solve/operands.hpp"
#include "solve/stage_runner.hpp"
#include "verify/generalized_certificate.hpp"

namespace eig::impl {

template <class T>
class MetricFactor {
 public:
  MetricFactor(StageRunner& runner, OpenOperands& operands, Residence residence)
      : form(runner.plan.problem.form.value_or(Form::ax_lambda_bx)),
        triangle(runner.triangle<T>(residence)),
        units(runner.lasting, runner.dist.n, form),
        certificate(runner.lasting, runner.dist, form, runner.plan.slab_width),
        runner_(runner),
        problem_(runner.plan.problem),
        operands_(operands) {}

  const Form form;
  LowerTriangle<T> triangle;  // It holds B in the new units, and then L.
  MetricUnits units;
  GeneralizedCertificate<T> certificate;

  // Loads B or its factor, in the units that B's diagonal gives, so that those of the caller do not matter.
  void load(std::optional<MatrixAccess>& from) {
    {
      Arena scratch = runner_.scratch();
      const Loader<T> loader(scratch, runner_.dist, problem_.upper);
      const verify::ColumnNorms row_norms(scratch, problem_.is_factored ? problem_.n : 0);
      const auto work = [&](Rank& rank) {
        const Profile profile = loader.load(rank, from.value(), triangle);
        runner_.identify("B", triangle);
        diagonal_ = problem_.is_factored ? diagonal_from_factor(rank, row_norms) : profile.diagonal();
        units.choose(rank.queue, diagonal_);
        change_units(rank.queue);
      };
      runner_.run(Stage::load, work, 0.5);
    }
    sample([&](Rank& rank, const DroppedPanels<T>* dropped) {
      certificate.sample_metric(rank, triangle, problem_.is_factored, dropped);
    });
  }

  // B = L L^H, unless L was given. It refuses a B that is singular to working precision.
  void factor() {
    if (!problem_.is_factored) {
      deflate([&](Rank& rank, const auto& deflation, const auto& dropped) {
        deflation.fill_in(rank, dropped, triangle);
      });
      Arena scratch = runner_.scratch();
      const Cholesky<T> cholesky(scratch, runner_.dist);
      runner_.run(Stage::cholesky, [&](Rank& rank) { cholesky.factor(rank, triangle); });
    }
    judge_condition();
    runner_.run(Stage::certificate, [&](Rank& rank) { certificate.check_factor(rank, triangle); });
  }

  // Restores L, or else lets it wait for the first save. Once all vectors are made, a checkpoint has none.
  void keep_factor() {
    runner_.with_checkpoint([&](Rank& rank, Checkpoint& checkpoint) {
      if (problem_.is_factored || runner_.has_saved(kSolvedRecord)) return;
      const auto part = [this](Archive& archive) { archive.triangle({"factor", {0, problem_.n}}, triangle); };
      runner_.resumes() ? checkpoint.restore(rank, "factor", part) : checkpoint.offer("factor", part);
    });
  }

  void deliver() {
    Arena scratch = runner_.scratch();
    const FactorWriter<T> writer(scratch, runner_.dist);
    const auto work = [&](Rank& rank) {
      runner_.result.wrote_factor = true;
      writer.write(rank, triangle, units.of_b(), operands_.factor.value());
    };
    runner_.run(Stage::deliver, work, 0);
  }

  // Runs a step of the certificate with the dropped directions, or with null if there are none.
  void sample(const std::function<void(Rank&, const DroppedPanels<T>*)>& work) {
    if (problem_.dropped == 0)
      return runner_.run(Stage::certificate, [&](Rank& rank) { work(rank, nullptr); });
    Arena scratch = runner_.scratch();
    DroppedPanels<T> dropped(scratch, problem_.n, panel_width());
    runner_.run(Stage::certificate, [&](Rank& rank) { work(rank, &opened(rank, dropped)); });
  }

  // Runs a step of the deflation, if any directions are dropped.
  void deflate(const std::function<void(Rank&, const BasisDeflation<T>&, const DroppedPanels<T>&)>& work) {
    if (problem_.dropped == 0) return;
    Arena scratch = runner_.scratch();
    DroppedPanels<T> dropped(scratch, problem_.n, panel_width());
    const BasisDeflation<T> deflation(scratch, problem_.n, panel_width());
    runner_.run(
        Stage::metric_threshold, [&](Rank& rank) { work(rank, deflation, opened(rank, dropped)); }, 0);
  }

 private:
  [[nodiscard]] Index panel_width() const { return lesser(runner_.dist.width, problem_.dropped); }

  DroppedPanels<T>& opened(Rank& rank, DroppedPanels<T>& dropped) const {
    dropped.open(rank.queue, operands_.dropped.value(), units.converted(operands_.given->dropped.diagonal));
    return dropped;
  }

  std::vector<double> diagonal_from_factor(Rank& rank, const verify::ColumnNorms& row_norms) const {
    row_norms.clear(rank.queue);
    triangle.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
      row_norms.add_rows(rank.queue, block, columns.begin);
    });
    std::vector<double> diagonal = row_norms.combine(rank).squares;
    if (std::isinf(verify::worst(diagonal)))
      fail(ErrorCode::overflow, "the product of B's factors overflows");
    return diagonal;
  }

  void change_units(Queue& queue) const {
    if (!problem_.is_factored) return rescale(queue, triangle, 0, units.of_b());
    triangle.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
      queue.run<Rescale<T>>(block, 0, units.of_b().from(columns.begin));
    });
  }

  void judge_condition() {
    Arena scratch = runner_.scratch();
    const ConditionEstimator<T> estimator(scratch, runner_.dist);
    const auto work = [&](Rank& rank) {
      const std::optional<double> known = operands_.given->metric_condition;
      const double condition =
          known ? *known : estimator.estimate(rank, triangle, units.converted(diagonal_));
      runner_.result.metric_condition = condition;
      if (problem_.accepts_singular_metric || !(condition >= kSingularCondition<T>)) return;
      throw Error({.code = ErrorCode::not_positive_definite,
                   .leading_minor = problem_.n,
                   .metric_condition = condition},
                  describe_singular<T>(condition) + kDependentBasisAdvice);
    };
    runner_.run(problem_.is_factored ? Stage::certificate : Stage::cholesky, work, 0);
  }

  StageRunner& runner_;
  const Problem& problem_;
  OpenOperands& operands_;
  std::vector<double> diagonal_;  // That of B, in the caller's units.
};

}  // namespace eig::impl
