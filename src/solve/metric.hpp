// What a generalized problem adds around the standard one. As a consumer of slabs it turns the standard
// form's eigenvectors into those of the problem, and certifies them.
#pragma once

#include "backtransform/phase.hpp"
#include "generalized/back_substitution.hpp"
#include "generalized/standard_form.hpp"
#include "solve/load.hpp"
#include "solve/metric_factor.hpp"
#include "solve/slabs.hpp"

namespace eig::impl {

template <class T>
class Metric final : public SlabConsumer<T> {
 public:
  // A's triangle must have been made first, because B's is evicted first.
  Metric(StageRunner& runner, OpenOperands& operands)
      : b(runner, operands, runner.plan.metric), runner_(runner), operands_(operands) {}

  MetricFactor<T> b;

  // Loads B, and then A in the units that go with B's.
  void load(ScaledMatrix<T>& a) {
    b.load(operands_.b);
    {
      Arena scratch = runner_.scratch();
      const Loader<T> loader(scratch, runner_.dist, runner_.plan.problem.upper);
      const auto work = [&](Rank& rank) {
        const Profile profile = loader.load(rank, operands_.a.value(), a.triangle, b.units.of_a());
        runner_.identify("A", a.triangle);
        a.exponent = normalize(rank.queue, a.triangle, profile, kHighExponent<T>, b.units.of_a());
        // The eigenvalues of a zero A stay zero, whatever rounding a lift of dropped directions brings.
        if (profile.exponent == kNoExponent) a.exponent = kNoExponent;
      };
      runner_.run(Stage::load, work, 0.5);
    }
    b.sample([&](Rank& rank, const DroppedPanels<T>* dropped) {
      b.certificate.sample(rank, a.triangle, b.triangle, b.units.of_u(), dropped);
    });
  }

  ScaledMatrix<T> to_standard_form(ScaledMatrix<T> a) {
    b.deflate([&](Rank& rank, const auto& deflation, const auto& dropped) {
      deflation.project(rank, dropped, a.triangle);
    });
    {
      Arena scratch = runner_.scratch();
      const StandardForm<T> standard_form(scratch, runner_.dist, b.form);
      runner_.run(Stage::standard_form,
                  [&](Rank& rank) { standard_form.reduce(rank, b.triangle, a.triangle); });
    }
    b.deflate([&](Rank& rank, const auto& deflation, const auto& dropped) {
      // The shift must outweigh the rounding errors of A, even if little else is left of it.
      const double least = std::ldexp(1 / operands_.given->dropped.norm, kHighExponent<T>);
      shift_ = deflation.lift(rank, dropped, b.triangle, a.triangle, least);
    });
    const int exponent = rescale_standard_form(a);
    shift_ = std::ldexp(shift_, -exponent);
    runner_.run(Stage::certificate,
                [&](Rank& rank) { b.certificate.sample_reduced(rank, b.triangle, a.triangle, exponent); });
    runner_.evict(Stage::standard_form, b.triangle);
    runner_.remember("metric", [&](Archive& archive) {
      double condition = runner_.result.metric_condition.value_or(0);
      archive.value("condition", condition);
      runner_.result.metric_condition = condition;
      archive.value("shift", shift_);
      b.certificate.keep_samples(archive);
    });
    b.keep_factor();
    return a;
  }

  void start(std::span<const double> scaled_values) override {
    runner_.run(Stage::certificate, [&](Rank&) {
      b.certificate.check_spectrum(scaled_values);
      const Index kept = runner_.dist.n - runner_.plan.problem.dropped;
      if (kept == runner_.dist.n) return;
      const char* const test = "the nearness of a dropped direction to the spectrum";
      verify::require(host_view(scaled_values)[kept - 1] / shift_, kLiftedShare, test);
      verify::require(shift_ / std::abs(host_view(scaled_values)[kept]), 1 / kLiftedShare, test);
    });
  }

  void take(const Round& round, Matrix<T> x) override {
    Arena scratch = runner_.scratch();
    const BackSubstitution<T> substitution(scratch, runner_.dist, b.form, runner_.plan.slab_width);
    const auto work = [&](Rank& rank) {
      substitution.apply(rank, b.triangle, x);
      b.certificate.measure_slab(rank.queue, x);
      rank.queue.run<Rescale<T>>(x, 0, b.units.of_u_back());
      rank.queue.run<FixPhases<T>>(x);
    };
    runner_.run(Stage::certificate, [&](Rank& rank) { b.certificate.sample_slab(rank.queue, x); });
    runner_.run(Stage::metric_vectors, work, round.share);
    runner_.run(Stage::certificate,
                [&](Rank& rank) { b.certificate.check_slab(rank, round.columns.begin, x); });
  }

 private:
  // Returns the exponent of the power of two by which it has divided `c`.
  int rescale_standard_form(ScaledMatrix<T>& c) const {
    const int before = c.exponent;
    Arena scratch = runner_.scratch();
    const Loader<T> loader(scratch, runner_.dist, false);
    const auto work = [&](Rank& rank) {
      const Profile profile = loader.survey(rank, c.triangle);
      if (!profile.is_finite) fail(ErrorCode::overflow, "the standard form overflows");
      c.grade_and_scale(rank.queue, profile);
    };
    runner_.run(Stage::standard_form, work, 0);
    return c.exponent - before;
  }

  StageRunner& runner_;
  OpenOperands& operands_;
  double shift_ = 0;  // The dropped directions have about this eigenvalue in the scaled standard form.
};

}  // namespace eig::impl
