// A solve from the outside: its memory, its ranks' results, the full check, and the report of a failure.
#include "call/check_call.hpp"
#include "call/checkpoint_call.hpp"
#include "call/host_needs.hpp"
#include "call/levels.hpp"
#include "call/planner.hpp"
#include "generalized/condition.hpp"
#include "solve/solve.hpp"

namespace eig::impl {

namespace {

class SolveCall {
 public:
  explicit SolveCall(const Call& call)
      : call_(call),
        planner_(call),
        results_(static_cast<std::size_t>(call.context.local_ranks())),
        saving_(results_.size()) {}

  Result run() {
    try {
      planner_.run(outcome_, [&](Rank& rank, const Machine& machine, const Plan& plan) {
        solve_on(rank, machine, plan);
      });
      summarize();
      if (planner_.checking) check_fully();
      outcome_.resumed_from = results_.front().monitor.skipped_share(forecast_);
      results_.front().monitor.finish();
      return Result(outcome_);
    } catch (const Error& error) {
      if (typeid(error) != typeid(Error)) throw;  // This is a callback's own type.
      throw explained(error);
    }
  }

 private:
  // One rank's part in the checkpoint.
  struct Saving {
    std::optional<Checkpoint> checkpoint;
    std::optional<SavedVectors> vectors;
  };

  Checkpoint* open_checkpoint(const Rank& rank, OpenOperands& operands) {
    if (call_.checkpoint == nullptr) return nullptr;
    auto& [checkpoint, vectors] = saving_[rank.local];
    checkpoint.emplace(*call_.checkpoint, call_.settings.checkpoint_interval, call_.n(), call_.type.bytes(),
                       results_[rank.local].monitor, *call_.context.resources()[rank.local].ring);
    if (saves_vectors(call_))
      operands.saved_vectors = &vectors.emplace(*checkpoint, call_.settings.keeps_vectors());
    operands.keeps_checkpoint = call_.settings.keeps_checkpoint;
    operands.is_checked = planner_.checking;
    return &*checkpoint;
  }

  void solve_on(Rank& rank, const Machine& machine, const Plan& plan) {
    RankResult& result = results_[rank.local];
    RankResources& resources = call_.context.resources()[rank.local];
    DeviceMemory& memory = planner_.budget.allocate(rank, machine, plan.device_bytes, plan.disk_bytes > 0);
    BackingStore& store = resources.store.emplace(plan.host_allowance);
    if (rank.local == 0) planner_.copies.make(rank.queue, plan.problem.other_disk_bytes > 0);
    // A dry run finds the size of the store, and allocates the buffers of guarded memory.
    if (plan.slots > 0 || memory.is_guarded()) dry_run(plan, rank.index, memory, store);
    if (plan.slots > 0) {
      result.monitor.time(rank.queue, Stage::load, [&] {
        store.open(rank.device, resources.ring.get(), ScratchDirectory(call_.settings.scratch));
      });
    }
    rank.queue.synchronize();
    rank.communicator.barrier();  // All memory is allocated before the first collective.

    OpenOperands operands;
    operands.given = &call_.operands;
    open(operands.a, call_.operands.a, call_, rank);
    open(operands.b, call_.operands.b, call_, rank);
    open(operands.dropped, call_.operands.dropped.vectors, call_, rank);
    open(operands.u, call_.operands.u, call_, rank);
    open(operands.factor, call_.operands.factor, call_, rank);
    for (const MatrixFunction& function : call_.operands.functions)
      open(operands.functions.emplace_back(), function.matrix, call_, rank);
    if (planner_.copies.copies_u()) open(operands.copy_of_u, planner_.copies.operands.u, call_, rank);
    if (plan.hands_off()) operands.vendor = call_.context.vendor();

    if (machine.is_watched)
      result.monitor.watch(rank, call_.settings.progress, planner_.forecast_stages(plan, machine));
    if (call_.checkpoint != nullptr && rank.local == 0) forecast_ = planner_.forecast_stages(plan, machine);
    StageRunner runner(plan, rank.index, memory, store, result, &rank, open_checkpoint(rank, operands));
    solve(runner, operands);
    for (const Index bytes :
         rank.communicator.all_gather(std::vector{rank.communicator.communicated_bytes()})) {
      if (rank.local == 0) outcome_.communicated_bytes += bytes;
    }
  }

  // A stage's time is the longest of any rank of this process.
  void merge_times() {
    for (const RankResult& result : results_) {
      for (const auto& [stage, seconds] : result.monitor.times())
        outcome_.stages[stage] = std::max(outcome_.stages[stage], seconds);
    }
  }

  void summarize() {
    const RankResult& first = results_.front();
    outcome_.handed_off = first.handed_off;
    outcome_.iterated_vectors = first.iterated_vectors;
    outcome_.values = {first.values.begin() + first.selected.begin,
                       first.values.begin() + first.selected.end};
    outcome_.spectrum = first.values;
    outcome_.first_index = first.selected.begin;
    const double epsilon = call_.type.is_single ? kEpsilon<float> : kEpsilon<double>;
    outcome_.splits_level = splits_level(first.values, first.selected, epsilon, first.is_graded);
    outcome_.metric_condition = first.metric_condition;
    outcome_.dropped = planner_.problem.dropped;
    outcome_.metric_diagonal = first.metric_diagonal;
    outcome_.passes_threshold = first.passes_threshold;
    outcome_.seconds = watch_.seconds();
    merge_times();
  }

  // The check stays within the device memory that the solve took.
  void check_fully() {
    outcome_.accuracy = Accuracy{.ok = true};
    if (outcome_.values.empty()) return;
    const std::vector<double>& spectrum = results_.front().values;
    const double norm = std::max(-spectrum.front(), spectrum.back());
    const Index taken = outcome_.peak_device_bytes;
    Operands& operands = planner_.copies.operands;
    if (call_.settings.keeps_vectors() && !operands.u.is_array())
      operands.u = saving_.front().vectors.value().file().as_matrix(std::ssize(outcome_.values));
    planner_.budget.run([&](Rank& rank, const Machine& machine) {
      const CheckPlan plan =
          plan_check(call_, std::ssize(outcome_.values), machine, lesser(taken, machine.device_budget));
      results_[rank.local].monitor.run(rank, Stage::check, [&] {
        DeviceMemory& memory = planner_.budget.allocate(rank, machine, plan.device_bytes, false);
        std::optional<SavedVectors>& saved = saving_[rank.local].vectors;
        const Accuracy accuracy =
            run_check(call_, rank, memory, plan, operands, outcome_.values, norm, saved ? &*saved : nullptr);
        if (rank.local != 0) return;
        outcome_.accuracy = accuracy;
        outcome_.peak_device_bytes = greater(taken, plan.device_bytes);
      });
    });
    merge_times();
    if (const Accuracy& found = *outcome_.accuracy; !found.ok) {
      fail(ErrorCode::check_failed, "the full check refused the result: residual ", found.residual,
           ", orthogonality ", found.orthogonality, ", worst pair ", found.worst_pair, ", worst overlap ",
           found.worst_overlap);
    }
  }

  // Adds what the caller needs to know: whether the input is gone, the refused result, and a singular B.
  Error explained(const Error& error) {
    const Operands& operands = call_.operands;
    const auto replaces_input = [&](const MatrixRef& output) {
      return operands.a.overlaps(output) || operands.b.overlaps(output);
    };
    Error::Details details = error.details();
    for (const RankResult& result : results_) {
      details.input_overwritten |= (result.wrote_u && replaces_input(operands.u)) ||
                                   (result.wrote_factor && replaces_input(operands.factor));
      for (const MatrixFunction& function : operands.functions)
        details.input_overwritten |= result.wrote_functions && replaces_input(function.matrix);
    }
    std::shared_ptr<const Result> refused;
    if (error.code() == ErrorCode::check_failed) {
      if (!outcome_.accuracy) summarize();
      refused = std::make_shared<const Result>(outcome_);
    }
    std::string message = error.what();
    if (error.code() == ErrorCode::check_failed || error.code() == ErrorCode::overflow) {
      const double condition = results_.front().metric_condition.value_or(0);
      call_.type.visit([&]<class T>(T) {
        if (condition >= kSingularCondition<T>) message = describe_singular<T>(condition) + "; " + message;
      });
    }
    if (call_.checkpoint != nullptr && call_.checkpoint->has_state()) {
      const std::string& name = call_.checkpoint->name();
      if (error.code() == ErrorCode::cancelled) message += "; the solve can go on from " + name;
      if (error.code() == ErrorCode::check_failed) message += "; remove " + name + " to solve afresh";
    }
    return {details, message + (details.input_overwritten ? "; the input was overwritten" : ""), refused};
  }

  Stopwatch watch_;
  const Call& call_;
  Planner planner_;
  std::vector<RankResult> results_;  // By local rank.
  std::vector<Saving> saving_;
  StageTimes forecast_;  // Only a solve with a checkpoint needs it.
  Result::Details outcome_;
};

}  // namespace

Result run_solve(const Call& call) {
  for (const MatrixRef* matrix : call.operands.all()) matrix->make_ready(call.context.on_gpu());
  return SolveCall(call).run();
}

}  // namespace eig::impl
