// The certificate of the standard problem, as a consumer of slabs.
#pragma once

#include "backtransform/phase.hpp"
#include "solve/slabs.hpp"
#include "verify/certificate.hpp"

namespace eig::impl {

template <class T>
class Certification final : public SlabConsumer<T> {
 public:
  // Samples `a`, which the reduction will overwrite.
  Certification(StageRunner& runner, const LowerTriangle<T>& a)
      : runner_(runner), certificate_(runner.lasting, runner.dist, runner.plan.slab_width) {
    runner.run(Stage::certificate, [&](Rank& rank) { certificate_.sample(rank, a); });
    runner.remember("certificate", [&](Archive& archive) { certificate_.keep_samples(archive); });
  }

  bool strict = false;  // See Certificate::start_vectors().

  void start(std::span<const double> scaled_values) override {
    runner_.run(Stage::certificate, [&](Rank& rank) {
      certificate_.check_spectrum(scaled_values);
      certificate_.start_vectors(rank.queue, strict);
    });
  }

  // Nothing may change a vector after its last test, so the phases are fixed here unless B has yet to act.
  void take(const Round& round, Matrix<T> x) override {
    runner_.run(Stage::certificate, [&](Rank& rank) {
      if (!runner_.plan.problem.form) rank.queue.run<FixPhases<T>>(x);
      certificate_.check_slab(rank, round.columns.begin, x);
    });
  }

  void finish() override {
    runner_.run(Stage::certificate, [&](Rank& rank) { certificate_.finish(rank, runner_.result.built); });
  }

  void keep(Archive& archive) override { certificate_.keep_images(archive); }

 private:
  StageRunner& runner_;
  Certificate<T> certificate_;
};

}  // namespace eig::impl
