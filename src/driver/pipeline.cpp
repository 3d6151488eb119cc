#include "driver/pipeline.hpp"

#include "backtransform/phase.hpp"
#include "driver/selection.hpp"
#include "driver/workspace.hpp"

namespace eig::impl {

namespace {

// A = Q T Q^H and T = Z S Z^T, so U = Q Z. Neither Q nor Z is formed: each slab of U is built on its own.
template <class T>
class Pipeline {
 public:
  Pipeline(Crew::Member& member, Arena& arena, const Plan& plan, Findings& findings)
      : member_(member),
        rank_(member.rank),
        queue_(rank_.queue),
        plan_(plan),
        findings_(findings),
        work_(arena, *member.spill, plan, rank_.index) {}

  void run(const Options::Details& options, const Ports<T>& ports) {
    if (plan_.slots > 0) {
      findings_.clock.time(queue_, "load", [&] {
        member_.spill->open(rank_.device, member_.staging, ScratchDirectory(options.scratch));
      });
    }
    queue_.synchronize();
    rank_.communicator.meet();  // All memory is allocated before the first collective.

    const int exponent = work_.metric ? load_standard_form(*work_.metric, ports, options) : load(ports.a);
    stage("certificate", [&] { work_.certificate.sample(rank_, work_.a); });

    // The vendor's errors are relative to the largest eigenvalue.
    if (!work_.hand_off || grading_.is_graded || !hand_off(options.selection, ports, exponent)) {
      const Tridiagonal t = tridiagonalize();
      std::vector<double> scaled;
      stage("divide_and_conquer", [&] { scaled = work_.tree.solve(rank_, t); });
      if (accept_spectrum(scaled, exponent, options.selection)) {
        deliver_eigenvectors(*ports.u);
        stage("certificate", [&] { work_.certificate.finish(rank_, findings_.selected); });
      }
    }
    if (ports.factor != nullptr) deliver_factor(*work_.metric, *ports.factor);
  }

 private:
  [[nodiscard]] Index n() const { return plan_.problem.n; }
  // `share` is how much of the stage's whole work this is.
  void stage(const char* name, const std::function<void()>& work, double share = 1) {
    stage_in(queue_, name, work, share);
  }
  // Its work ends when this queue has drained.
  void stage_in(Queue& queue, const char* name, const std::function<void()>& work, double share) {
    findings_.meter.enter(rank_, name, share);
    findings_.clock.time(queue, name, work);
  }

  // Returns whether any eigenvectors are wanted.
  bool accept_spectrum(const std::vector<double>& scaled, int exponent, const Selection& selection) {
    work_.certificate.check_spectrum(scaled);
    if (work_.metric) work_.metric->certificate.check_spectrum(scaled);
    findings_.values = unscaled(scaled, exponent);
    findings_.selected = selected_among(selection, findings_.values);
    for (Index k = findings_.selected.begin; k < findings_.selected.end; ++k) {
      const double value = host_view(scaled)[k];
      if (std::isfinite(std::ldexp(static_cast<Real<T>>(value), exponent))) continue;
      fail(ErrorCode::overflow, "an eigenvalue, ", value, " * 2^", exponent, ", is too large for ",
           kIsSingle<T> ? "single" : "double", " precision");
    }
    if (!plan_.problem.vectors || findings_.selected.empty()) return false;
    check_room(findings_.selected, plan_.problem.most_vectors);
    return true;
  }

  // False if the vendor's solver fails, or the certificate refuses its result. Then A is as it was, and
  // nothing has been delivered.
  bool hand_off(const Selection& selection, const Ports<T>& ports, int exponent) {
    std::optional<std::vector<double>> scaled;
    stage("cusolver", [&] { scaled = work_.hand_off->solve(queue_, *ports.vendor, work_.a); });
    if (!scaled) return false;
    Matrix<T> x;
    try {
      work_.certificate.tighten();
      if (accept_spectrum(*scaled, exponent, selection)) {
        x = work_.hand_off->eigenvectors(findings_.selected);
        stage("certificate", [&] {
          if (!work_.metric) queue_.run<FixPhases<T>>(x);
          work_.certificate.check_slab(rank_, findings_.selected.begin, x);
          work_.certificate.finish(rank_, findings_.selected);
        });
        if (work_.metric) generalize(*work_.metric, findings_.selected.begin, x, 1);
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::check_failed) throw;
      work_.certificate.start_over(queue_);
      findings_.selected = {};
      return false;
    }
    findings_.handed_off = true;
    if (!x.empty()) deliver(rank_, *ports.u, findings_.selected, x, 1);
    return true;
  }

  // These three leave a matrix in `a` whose eigenvalues, times 2^result, are those of the problem.
  int grade_and_scale(const Profile& profile) {
    grading_ = find_grading(profile);
    return normalize(queue_, work_.a, profile, grading_.is_graded ? kHighExponent<T> : 0);
  }

  int load(const HermitianSource<T>& a) {
    int exponent = 0;
    stage("load", [&] { exponent = grade_and_scale(work_.loader->load(rank_, a, work_.a)); });
    return exponent;
  }

  int load_standard_form(MetricStages<T>& metric, const Ports<T>& ports, const Options::Details& options) {
    std::vector<double> diagonal;
    int exponent = 0;
    stage(
        "load",
        [&] {
          diagonal = metric.units.choose(queue_, work_.loader->load(rank_, *ports.b, metric.b));
          rescale(queue_, metric.b, 0, metric.units.of_b());
        },
        0.5);
    stage(
        "load",
        [&] {
          const Profile profile = work_.loader->load(rank_, ports.a, work_.a, metric.units.of_a());
          exponent = normalize(queue_, work_.a, profile, kHighExponent<T>, metric.units.of_a());
        },
        0.5);
    stage("certificate", [&] { metric.certificate.sample(rank_, work_.a, metric.b, metric.units.of_u()); });
    stage("cholesky", [&] {
      metric.cholesky->factor(rank_, metric.b);
      findings_.metric_condition = metric.condition->estimate(rank_, metric.b, diagonal);
    });
    if (const double condition = *findings_.metric_condition;
        !options.lapack_metric_rule && condition >= kSingularCondition<T>) {
      throw Error(
          {.code = ErrorCode::not_positive_definite, .leading_minor = n(), .metric_condition = condition},
          describe_singular<T>(condition));
    }
    int of_c = 0;
    stage("standard_form", [&] {
      metric.standard_form->reduce(rank_, metric.b, work_.a);
      const Profile profile = work_.loader->survey(rank_, work_.a);
      if (!profile.is_finite) fail(ErrorCode::overflow, "the standard form overflows");
      of_c = grade_and_scale(profile);
    });
    stage("certificate", [&] {
      metric.certificate.sample_reduced(rank_, metric.b, work_.a, of_c);
      metric.b.give_back();
    });
    return exponent + of_c;
  }

  // Replaces a slab of the standard form's eigenvectors with those of the generalized problem.
  void generalize(MetricStages<T>& metric, Index first, Matrix<T> x, double share) {
    stage("certificate", [&] { metric.certificate.sample_slab(queue_, x); });
    stage(
        "metric_vectors",
        [&] {
          metric.vectors->apply(rank_, metric.b, x);
          metric.certificate.measure_slab(queue_, x);
          queue_.run<Rescale<T>>(x, 0, metric.units.of_u_back());
          queue_.run<FixPhases<T>>(x);
        },
        share);
    stage("certificate", [&] { metric.certificate.check_slab(rank_, first, x); });
  }

  void deliver_factor(const MetricStages<T>& metric, const FactorArray<T>& array) {
    stage(
        "deliver",
        [&] {
          findings_.writing_factor = true;
          metric.factor_writer->write(queue_, metric.b, metric.units.of_b(), array);
        },
        0);
  }

  Tridiagonal tridiagonalize() {
    stage(plan_.two_stage() ? "band_reduction" : "tridiagonalization", [&] {
      if (!grading_.order.empty()) work_.permutation->apply(rank_, work_.a, grading_.order);
      if (work_.band_reduction && grading_.is_graded) work_.band_reduction->stop_splitting();
      if (work_.band_reduction) work_.band_reduction->reduce(rank_, work_.a, work_.taus);
      if (work_.one_stage) work_.one_stage->reduce(rank_, work_.a, work_.taus);
      gather_band(rank_, work_.a, work_.taus, work_.band);
      work_.a.give_back();
    });
    if (work_.chase) stage("bulge_chase", [&] { work_.chase->chase(rank_, work_.band, work_.sweeps); });

    queue_.run<ReadTridiagonal<T>>(work_.band, work_.tridiagonal.as_matrix(n(), 2, n()));
    const std::vector<double> both = queue_.download(work_.tridiagonal);
    return {{both.begin(), both.begin() + n()}, {both.begin() + n(), both.end() - 1}};
  }

  // A value that is too large for T, which is an error only if it is selected, stays a finite double.
  static std::vector<double> unscaled(std::vector<double> values, int exponent) {
    constexpr double kMost = std::numeric_limits<double>::max();
    for (double& value : values) {
      const auto rounded = std::ldexp(static_cast<Real<T>>(value), exponent);
      value = std::isfinite(rounded) ? rounded : std::clamp(std::ldexp(value, exponent), -kMost, kMost);
    }
    return values;
  }

  // In rounds of one slab a rank, as few as will do, and of equal width.
  void deliver_eigenvectors(Sink<T>& sink) {
    const Range selected = findings_.selected;
    const Index rounds = ceil_div(selected.size(), plan_.slab_width * rank_.count);
    const Index width = lesser(even_slab_width(selected.size(), rounds * rank_.count), plan_.slab_width);

    stage(
        "panel_reflectors", [&] { work_.panel_reflectors->prepare(queue_, work_.a, work_.taus); }, 0);
    const auto step = [&](const char* name, const std::function<void()>& work) {
      stage(name, work, share_of(1, rounds));
    };
    fill(queue_, work_.slab.row_range({n(), work_.slab.ld}), T{});
    Range columns;
    for (Index round = 0; round < rounds; ++round) {
      const Range before = std::exchange(columns, selected.piece(round * rank_.count + rank_.index, width));
      const Matrix<T> x = work_.slab.column_range({0, columns.size()});
      if (round == 0) {
        step("tridiagonal_vectors", [&] { work_.slab_builder->build(queue_, work_.tree, columns, x); });
      } else {
        replace_slab(sink, before, columns, width, share_of(1, rounds));
      }
      if (work_.sweeps)
        step("bulge_reflectors", [&] { work_.bulge_reflectors->apply(rank_, *work_.sweeps, x); });
      step("panel_reflectors", [&] {
        work_.panel_reflectors->apply(rank_, work_.a, x);
        if (!grading_.order.empty()) work_.row_permutation->undo(queue_, grading_.order, x);
        if (!work_.metric) queue_.run<FixPhases<T>>(x);
      });
      step("certificate", [&] { work_.certificate.check_slab(rank_, columns.begin, x); });
      if (work_.metric) generalize(*work_.metric, columns.begin, x, share_of(1, rounds));
    }
    deliver(rank_, sink, columns, work_.slab.column_range({0, columns.size()}), share_of(1, rounds));
  }

  // Delivers one slab and builds the next in its place. Each piece is built while the one after it leaves.
  void replace_slab(Sink<T>& sink, Range finished, Range next, Index width, double share) {
    Queue& link = rank_.device.transfer_queue();
    Rank aside = rank_.in(link);
    const Index piece = slab_piece_width(width, plan_.tile), pieces = ceil_div(width, piece);
    const auto place = [&](Range columns, Range all) {
      return work_.slab.column_range(columns.shifted(-all.begin));
    };
    queue_.synchronize();
    for (Index k = 0; k < pieces; ++k) {
      const Range leaving = finished.piece(k, piece), coming = next.piece(k, piece);
      deliver(aside, sink, leaving, place(leaving, finished), share * share_of(1, pieces));
      const auto build = k == 0 ? &SlabBuilder<T>::build : &SlabBuilder<T>::build_more;
      stage_in(
          k + 1 < pieces ? link : queue_, "tridiagonal_vectors",
          [&] { std::invoke(build, *work_.slab_builder, queue_, work_.tree, coming, place(coming, next)); },
          share * share_of(1, pieces));
    }
  }

  // `columns` count in the whole spectrum.
  void deliver(Rank& rank, Sink<T>& sink, Range columns, Matrix<T> x, double share) {
    findings_.delivering = true;
    const std::span<const double> values(findings_.values.data() + columns.begin,
                                         findings_.values.data() + columns.end);
    stage_in(
        rank.queue, "deliver", [&] { sink.write(rank, columns.begin - findings_.selected.begin, x, values); },
        share);
  }

  Crew::Member& member_;
  Rank& rank_;
  Queue& queue_;
  const Plan& plan_;
  Findings& findings_;
  Workspace<T> work_;
  Grading grading_;
};

}  // namespace

template <class T>
void run_pipeline(Crew::Member& member, Arena& arena, const Plan& plan, const Options::Details& options,
                  const Ports<T>& ports, Findings& findings) {
  Pipeline<T>(member, arena, plan, findings).run(options, ports);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be parenthesized here.
#define EIG_PIPELINE_FOR(T)                                                                  \
  template void run_pipeline<T>(Crew::Member&, Arena&, const Plan&, const Options::Details&, \
                                const Ports<T>&, Findings&);
EIG_FOR_EACH_SCALAR(EIG_PIPELINE_FOR)

}  // namespace eig::impl
