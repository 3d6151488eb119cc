#include "driver/solve.hpp"

#include "dist/rank_guards.hpp"
#include "driver/checking.hpp"
#include "driver/forecast.hpp"
#include "driver/host_budget.hpp"
#include "driver/pipeline.hpp"
#include "generalized/condition.hpp"

namespace eig::impl {

namespace {

template <class T>
Problem problem_of(const Options::Details& options, Index n, const Endpoints<T>& ends) {
  const std::optional<Range> selected = selected_in_advance(options.selection, n);
  Problem problem{.n = n,
                  .entry_bytes = kBytes<T>,
                  .is_complex = kIsComplex<T>,
                  .upper = ends.a.end.upper || ends.b.end.upper,
                  .vectors = ends.u.place != Place::nowhere,
                  .form = ends.form,
                  .factor = ends.factor.is_array()};
  if (problem.vectors) problem.most_vectors = selected ? selected->size() : n;
  if (ends.u.is_array()) {
    if (selected) check_room(*selected, ends.u.columns);
    problem.most_vectors = lesser(problem.most_vectors, ends.u.columns);
  }
  return problem;
}

template <class T>
class Call {
 public:
  Call(Crew& crew, const Options::Details& options, Index n, const Endpoints<T>& ends)
      : crew_(crew),
        options_(options),
        ends_(ends),
        problem_(problem_of(options, n, ends)),
        checking_(options.check && problem_.vectors),
        copies_(options, problem_, ends, checking_),
        findings_(crew.size()) {
    result_.backend = crew.on_gpu() ? Backend::cuda : Backend::cpu;
  }

  Estimate estimate() {
    share_host();
    run_ranks([&](Crew::Member& member) {
      const std::optional<Plan> plan = plan_on(member);
      if (!plan || member.local != 0) return;
      if (plan->hands_off()) note_hand_off();
      result_.seconds = total_seconds(forecast(*plan, member.machine));
      result_.stages = stages_of(*plan, member.machine);
      result_.check_seconds = forecast_check(problem_, member.machine).seconds;
      result_.communicated_bytes = forecast_communicated_bytes(*plan);
    });
    return Estimate(result_);
  }

  Result run() {
    for (const Endpoint<T>* end :
         {&ends_.a.end, &ends_.a.checked, &ends_.b.end, &ends_.b.checked, &ends_.u, &ends_.factor}) {
      end->make_ready(crew_.on_gpu());
    }
    try {
      share_host();
      run_ranks([&](Crew::Member& member) { solve_on(member); });
      summarize();
      if (checking_) check_fully();
      findings_.front().meter.finish();
      return Result(result_);
    } catch (const Error& error) {
      if (typeid(error) != typeid(Error)) throw;  // A callback's own type.
      Error::Details details = error.details();
      for (const Findings& rank : findings_) {
        details.input_overwritten |= (rank.delivering && replaces_input(ends_.u)) ||
                                     (rank.writing_factor && replaces_input(ends_.factor));
      }
      if (error.code() == ErrorCode::check_failed) {
        if (!result_.accuracy) summarize();
        details.refused = std::make_shared<const Result>(result_);
      }
      std::string message = error.what();
      const double condition = findings_.front().metric_condition.value_or(0);
      const bool is_numerical =
          error.code() == ErrorCode::check_failed || error.code() == ErrorCode::overflow;
      if (is_numerical && condition >= kSingularCondition<T>)
        message = describe_singular<T>(condition) + "; " + message;
      throw Error(details, message + (details.input_overwritten ? "; the input was overwritten" : ""));
    }
  }

 private:
  // A plan that fits the memory that earlier calls have left.
  struct Kept {
    Machine machine;
    Plan plan;
  };

  void run_ranks(const std::function<void(Crew::Member&)>& body) {
    crew_.run(options_, kept_ ? std::optional(kept_->machine) : std::nullopt, body);
  }

  [[nodiscard]] bool replaces_input(const Endpoint<T>& output) const {
    return ends_.a.end.overlaps(output) || ends_.b.end.overlaps(output);
  }

  void share_host() {
    try_kept_memory();
    const Index free =
        kept_ ? crew_.last_free_host() : crew_.free_host(filled_output(options_, problem_, ends_.u));
    problem_.other_disk_bytes = share_host_for_solve(crew_, options_, free, problem_, ends_, copies_);
  }

  // If that will do, the call need not ask the system what is free, which would take much of a small solve's
  // time.
  void try_kept_memory() {
    const std::optional<Machine> kept = crew_.kept_machine(options_);
    if (!kept || problem_.n == 0 || copies_.any()) return;
    Machine ample = *kept;
    ample.device_budget = std::numeric_limits<Index>::max();
    const DefaultArithmetic arithmetic;
    const Plan plan = plan_for(ample);
    if (peak_bytes(plan, ample) > kept->device_budget) return;
    kept_ = Kept{*kept, plan};
  }

  Plan plan_for(const Machine& machine) {
    const Plan own = make_plan<T>(problem_, options_, machine);
    VendorSolver* const vendor = should_hand_off<T>(own, options_) ? crew_.vendor() : nullptr;
    return vendor != nullptr ? with_hand_off<T>(own, *vendor, machine) : own;
  }

  [[nodiscard]] Index peak_bytes(const Plan& plan, const Machine& machine) const {
    if (!checking_) return plan.device_bytes;
    return greater(plan.device_bytes, check_bytes<T>(plan_check<T>(problem_.n, problem_.most_vectors,
                                                                   problem_.form, machine, 0)));
  }

  // Nothing for an empty matrix.
  std::optional<Plan> plan_on(Crew::Member& member) {
    if (member.local == 0) result_.ranks = member.rank.count;
    if (problem_.n == 0) return std::nullopt;
    const Plan plan = kept_ ? kept_->plan : plan_for(member.machine);
    const Index device_bytes = peak_bytes(plan, member.machine);
    if (member.local == 0) {
      result_.reduction = plan.reduction;
      result_.peak_device_bytes = device_bytes;
      result_.peak_host_bytes = crew_.host_bytes(plan.disk_bytes > 0, plan.ranks) + plan.host_bytes;
      result_.disk_bytes = plan.disk_bytes;
    }
    return plan;
  }

  [[nodiscard]] std::vector<StageTime> stages_of(const Plan& plan, const Machine& machine) const {
    std::vector<StageTime> stages = forecast(plan, machine);
    if (checking_) stages.push_back(forecast_check(problem_, machine));
    return stages;
  }

  void solve_on(Crew::Member& member) {
    const std::optional<Plan> plan = plan_on(member);
    if (!plan) return;
    Arena& arena = member.allocate(plan->device_bytes, plan->disk_bytes > 0);
    if (member.local == 0) copies_.make(member.rank.queue);
    findings_[member.local].meter = Meter(options_, member, stages_of(*plan, member.machine));
    const auto source = ends_.a.end.open_source(member.staging);
    const OpenMetric<T> metric(ends_.b.end, problem_.n, member.staging);
    const auto sink = copies_.open_sink(ends_.u, member.staging);
    const FactorArray<T> factor = ends_.factor.open_factor(member.rank, member.staging);
    const Ports<T> ports{{*source, problem_.n, ends_.a.end.upper},
                         metric.get(),
                         sink.get(),
                         problem_.factor ? &factor : nullptr,
                         plan->hands_off() ? crew_.vendor() : nullptr};
    run_pipeline(member, arena, *plan, options_, ports, findings_[member.local]);
    Communicator& ranks = member.rank.communicator;
    for (const Index bytes : ranks.all_gather(std::vector{ranks.communicated_bytes()})) {
      if (member.local == 0) result_.communicated_bytes += bytes;
    }
  }

  void note_hand_off() {
    result_.handed_off = true;
    result_.reduction = Reduction::one_stage;
  }

  void summarize() {
    Findings& first = findings_.front();
    for (const Findings& other : findings_) first.clock.merge(other.clock);
    if (first.handed_off) note_hand_off();
    result_.values = {first.values.begin() + first.selected.begin, first.values.begin() + first.selected.end};
    result_.metric_condition = first.metric_condition;
    result_.first_index = first.selected.begin;
    result_.stages = first.clock.stages();
    result_.seconds = watch_.seconds();
  }

  // Within the device memory that the solve took.
  void check_fully() {
    result_.accuracy = Accuracy{.ok = true};
    if (result_.values.empty()) return;
    const std::vector<double>& spectrum = findings_.front().values;
    const double norm = std::max(-spectrum.front(), spectrum.back());
    const Index budget = result_.peak_device_bytes;
    run_ranks([&](Crew::Member& member) {
      const CheckShape shape = plan_check<T>(problem_.n, std::ssize(result_.values), problem_.form,
                                             member.machine, lesser(budget, member.machine.device_budget));
      Accuracy accuracy;
      findings_[member.local].meter.enter(member.rank, "check");
      findings_[member.local].clock.time(member.rank.queue, "check", [&] {
        accuracy = run_check(member, shape, copies_.a(), copies_.b(), copies_.u(), result_.values, norm,
                             options_.tolerance);
      });
      if (member.local != 0) return;
      result_.accuracy = accuracy;
      result_.peak_device_bytes = greater(budget, check_bytes<T>(shape));
    });
    result_.stages = findings_.front().clock.stages();
    const Accuracy& found = *result_.accuracy;
    if (!found.ok) {
      fail(ErrorCode::check_failed, "the full check refused the result: residual ", found.residual,
           ", orthogonality ", found.orthogonality, ", worst pair ", found.worst_pair, ", worst overlap ",
           found.worst_overlap);
    }
  }

  Stopwatch watch_;
  Crew& crew_;
  const Options::Details& options_;
  const Endpoints<T> ends_;
  Problem problem_;
  bool checking_;
  CheckCopies<T> copies_;
  std::optional<Kept> kept_;
  std::vector<Findings> findings_;
  Result::Details result_;
};

}  // namespace

template <Scalar P>
Result solve(Crew& crew, const Options& options, const Input<P>& a, const Output<P>& u) {
  return Call<Own<P>>(crew, options.details(), a.size(), endpoints_of(options.details(), a, u)).run();
}

template <Scalar P>
Estimate estimate(Crew& crew, const Options& options, const Input<P>& a, const Output<P>& u) {
  return Call<Own<P>>(crew, options.details(), a.size(), endpoints_of(options.details(), a, u)).estimate();
}

#define EIG_SOLVE_FOR(P)                                                           \
  template Result solve(Crew&, const Options&, const Input<P>&, const Output<P>&); \
  template Estimate estimate(Crew&, const Options&, const Input<P>&, const Output<P>&);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_SOLVE_FOR)

}  // namespace eig::impl
