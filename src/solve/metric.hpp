// What a generalized problem adds around the standard one: B and its factor L. As a consumer of slabs it
// turns the standard form's eigenvectors into those of the problem, and certifies them.
#pragma once

#include "backtransform/phase.hpp"
#include "generalized/back_substitution.hpp"
#include "generalized/cholesky.hpp"
#include "generalized/condition.hpp"
#include "generalized/factor_writer.hpp"
#include "generalized/metric_units.hpp"
#include "generalized/standard_form.hpp"
#include "solve/load.hpp"
#include "solve/slabs.hpp"
#include "verify/generalized_certificate.hpp"

namespace eig::impl {

template <class T>
class Metric final : public SlabConsumer<T> {
 public:
  // A's triangle must have been made first, because B's is evicted first.
  explicit Metric(StageRunner& runner)
      : runner_(runner),
        form_(runner.plan.problem.form.value()),
        b_(runner.triangle<T>(runner.plan.metric)),
        units_(runner.lasting, runner.dist.n, form_),
        certificate_(runner.lasting, runner.dist, form_, runner.plan.slab_width) {}

  // Loads both matrices in the units that B's diagonal gives, so that those of the caller do not matter.
  void load(std::optional<MatrixAccess>& from_a, std::optional<MatrixAccess>& from_b, ScaledMatrix<T>& a) {
    Arena scratch = runner_.scratch();
    const Loader<T> loader(scratch, runner_.dist, runner_.plan.problem.upper);
    const auto load_b = [&](Rank& rank) {
      diagonal_ = units_.choose(rank.queue, loader.load(rank, from_b.value(), b_));
      rescale(rank.queue, b_, 0, units_.of_b());
    };
    const auto load_a = [&](Rank& rank) {
      const Profile profile = loader.load(rank, from_a.value(), a.triangle, units_.of_a());
      a.exponent = normalize(rank.queue, a.triangle, profile, kHighExponent<T>, units_.of_a());
    };
    runner_.run(Stage::load, load_b, 0.5);
    runner_.run(Stage::load, load_a, 0.5);
    runner_.run(Stage::certificate,
                [&](Rank& rank) { certificate_.sample(rank, a.triangle, b_, units_.of_u()); });
  }

  // B = L L^H. It refuses a B that is singular to working precision.
  void factor() {
    Arena scratch = runner_.scratch();
    const Cholesky<T> cholesky(scratch, runner_.dist);
    const ConditionEstimator<T> estimator(scratch, runner_.dist);
    runner_.run(Stage::cholesky, [&](Rank& rank) {
      cholesky.factor(rank, b_);
      const double condition =
          runner_.result.metric_condition.emplace(estimator.estimate(rank, b_, diagonal_));
      if (runner_.plan.problem.accepts_singular_metric || !(condition >= kSingularCondition<T>)) return;
      throw Error({.code = ErrorCode::not_positive_definite,
                   .leading_minor = runner_.dist.n,
                   .metric_condition = condition},
                  describe_singular<T>(condition));
    });
  }

  ScaledMatrix<T> to_standard_form(ScaledMatrix<T> a) {
    const int exponent_of_a = a.exponent;
    {
      Arena scratch = runner_.scratch();
      const StandardForm<T> standard_form(scratch, runner_.dist, form_);
      const Loader<T> loader(scratch, runner_.dist, false);
      runner_.run(Stage::standard_form, [&](Rank& rank) {
        standard_form.reduce(rank, b_, a.triangle);
        const Profile profile = loader.survey(rank, a.triangle);
        if (!profile.is_finite) fail(ErrorCode::overflow, "the standard form overflows");
        a.grade_and_scale(rank.queue, profile);
      });
    }
    runner_.run(Stage::certificate, [&](Rank& rank) {
      certificate_.sample_reduced(rank, b_, a.triangle, a.exponent - exponent_of_a);
    });
    runner_.evict(Stage::standard_form, b_);
    return a;
  }

  void start(std::span<const double> scaled_values) override {
    runner_.run(Stage::certificate, [&](Rank&) { certificate_.check_spectrum(scaled_values); });
  }

  void take(const Round& round, Matrix<T> x) override {
    Arena scratch = runner_.scratch();
    const BackSubstitution<T> substitution(scratch, runner_.dist, form_, runner_.plan.slab_width);
    const auto work = [&](Rank& rank) {
      substitution.apply(rank, b_, x);
      certificate_.measure_slab(rank.queue, x);
      rank.queue.run<Rescale<T>>(x, 0, units_.of_u_back());
      rank.queue.run<FixPhases<T>>(x);
    };
    runner_.run(Stage::certificate, [&](Rank& rank) { certificate_.sample_slab(rank.queue, x); });
    runner_.run(Stage::metric_vectors, work, round.share);
    runner_.run(Stage::certificate,
                [&](Rank& rank) { certificate_.check_slab(rank, round.columns.begin, x); });
  }

  void deliver_factor(std::optional<MatrixAccess>& to) {
    Arena scratch = runner_.scratch();
    const FactorWriter<T> writer(scratch, runner_.dist);
    const auto work = [&](Rank& rank) {
      runner_.result.wrote_factor = true;
      writer.write(rank, b_, units_.of_b(), to.value());
    };
    runner_.run(Stage::deliver, work, 0);
  }

 private:
  StageRunner& runner_;
  Form form_;
  LowerTriangle<T> b_;  // It holds B in the new units, and then L.
  MetricUnits units_;
  GeneralizedCertificate<T> certificate_;
  std::vector<double> diagonal_;  // That of B, in the new units.
};

}  // namespace eig::impl
