#include "call/metric_call.hpp"

#include "access/own_matrix.hpp"
#include "call/result.hpp"
#include "checkpoint/saved_directions.hpp"
#include "runtime/memory_budget.hpp"
#include "runtime/stage_monitor.hpp"

namespace eig::impl {

namespace {

// The shares of a call's progress that are done after the test of the threshold, and after the solve of B.
constexpr double kTested = 0.05, kFound = 0.35;
// B is indefinite, and not merely dependent, if an eigenvalue is further below 0 than the threshold and so
// many roundings. The deflation allows no more than the second figure.
constexpr double kRoundings = 30, kMostNegative = 0.01;

bool needs_threshold(const Call& call) {
  return call.settings.metric_threshold > 0 && call.operands.form && !call.operands.b.is_factor &&
         call.n() > 0;
}

// Returns settings under which a part of a call reports its progress as the span from `first` to `last`.
Settings for_part(Settings settings, double first, double last) {
  if (!settings.progress) return settings;
  settings.progress = [whole = settings.progress, first, last](const Progress& now) {
    const Progress::Details& part = now.details();
    if (part.fraction == 1) return last < 1 || whole(now);
    return whole(
        Progress({last < 1 ? Stage::metric_threshold : part.stage, first + part.fraction * (last - first)}));
  };
  return settings;
}

// Returns the settings of a call on B alone, to which the caller's choice of eigenpairs does not apply.
Settings for_metric(Settings settings, Selection selection = {}) {
  settings.selection = selection;
  settings.check = false;
  settings.checkpoint.clear();
  return settings;
}

// Makes room for an n x n matrix: in host memory if that leaves half of the budget, and else on disk.
MatrixRef make_square(const Call& call, Index taken_bytes, Reserve reserve) {
  HostGroup& group = call.context.group();
  const MatrixRef square = dealt_matrix(group, call.n(), call.n(), call.type.bytes());
  MemoryBudget budget(call.context, call.settings);
  budget.measure();
  const Index bytes = group.sum_on_host(taken_bytes + dealt_bytes(group, square));
  if (group.holds_for_all(bytes <= budget.host_budget() / 2)) return placed_in_memory(square);
  const ScratchDirectory directory(call.settings.scratch);
  directory.require_usable();
  return placed_on_disk(square, directory, reserve);
}

void count_in(Result::Details& whole, const Result::Details& part) {
  whole.seconds += part.seconds;
  whole.stages[Stage::metric_threshold] += part.seconds;
  whole.peak_device_bytes = greater(whole.peak_device_bytes, part.peak_device_bytes);
  whole.peak_host_bytes = greater(whole.peak_host_bytes, part.peak_host_bytes);
  whole.disk_bytes = greater(whole.disk_bytes, part.disk_bytes);
  whole.communicated_bytes += part.communicated_bytes;
}

void refuse_indefinite(const Call& call, double least) {
  const double epsilon = call.type.is_single ? kEpsilon<float> : kEpsilon<double>;
  const double rounding = kRoundings * static_cast<double>(call.n()) * epsilon;
  if (-least <= std::min(std::max(call.settings.metric_threshold, rounding), kMostNegative)) return;
  throw Error({.code = ErrorCode::not_positive_definite, .leading_minor = call.n()},
              concatenate("B is indefinite: scaled to a unit diagonal, it has the eigenvalue ", least));
}

// The search for the directions of B that the threshold drops.
struct DependentSearch {
  DependentDirections directions = {};
  Result::Details cost = {};
  double progress = 0;

  // One Cholesky factorization shows whether there are any. Only then is B solved.
  void run(const Call& call, const MatrixRef& b) {
    const Settings testing = for_metric(for_part(call.settings, 0, kTested));
    const Result test = run_solve({call.context, testing, call.type, {.a = b}, Task::test_threshold});
    count_in(cost, test.details());
    progress = kTested;
    if (test.details().passes_threshold) return;

    const ValueSelection below{-INFINITY, std::nextafter(call.settings.metric_threshold, 0.0)};
    const Settings finding = for_metric(for_part(call.settings, kTested, kFound), below);
    MatrixRef vectors = make_square(call, 0, Reserve::nothing);
    const Result solved =
        run_solve({call.context, finding, call.type, {.a = b, .u = vectors}, Task::find_dependent});
    const Result::Details& found = solved.details();
    count_in(cost, found);
    progress = kFound;
    refuse_indefinite(call, found.spectrum.front());
    vectors.columns = std::ssize(found.values);
    if (vectors.columns == call.n())
      fail(ErrorCode::invalid_argument, "metric-threshold drops every direction of B");
    if (vectors.columns > 0) directions = {vectors, found.metric_diagonal, found.spectrum.back()};
  }

  // Returns finish(the rest of the call), which goes on from the search's progress.
  template <class Finish>
  auto then(const Call& call, Operands operands, const Finish& finish) const {
    const Settings rest = for_part(call.settings, progress, 1);
    operands.dropped = directions;
    return finish(Call{call.context, rest, call.type, std::move(operands), call.task, call.checkpoint});
  }
};

}  // namespace

Result solve_under_threshold(const Call& call) {
  if (!needs_threshold(call)) return run_solve(call);
  selected_in_advance(call.settings.selection, call.n());  // It refuses one that can never fit.
  DependentSearch search;
  if (call.checkpoint != nullptr && call.checkpoint->resumes()) {
    search.directions =
        restore_directions(*call.checkpoint, call.context.group(), {call.n(), call.type.bytes()});
  } else {
    search.run(call, call.operands.b);
    if (call.checkpoint != nullptr)
      save_directions(*call.checkpoint, call.context.group(), search.directions);
  }
  Result::Details outcome = search.then(call, call.operands, run_solve).details();
  StageTimes stages = search.cost.stages;
  for (const auto& [stage, seconds] : outcome.stages) stages[stage] += seconds;
  count_in(outcome, search.cost);
  outcome.stages = stages;
  return Result(outcome);
}

// It cannot see B, and so assumes that nothing is dropped.
Estimate estimate_under_threshold(const Call& call) {
  Result::Details outcome = estimate_solve(call);
  if (needs_threshold(call)) {
    const Settings testing = for_metric(call.settings);
    count_in(outcome, estimate_solve(
                          {call.context, testing, call.type, {.a = call.operands.b}, Task::test_threshold}));
  }
  return Estimate(outcome);
}

Accuracy check_under_threshold(const Call& call, std::span<const double> values) {
  if (!needs_threshold(call)) return check_pairs(call, values);
  DependentSearch search;
  search.run(call, call.operands.b);
  return search.then(call, call.operands, [&](const Call& rest) { return check_pairs(rest, values); });
}

Result write_factor(const Call& call) {
  return run_solve({call.context, for_metric(call.settings), call.type, call.operands, Task::factor});
}

Operands factor_metric(const Call& call) {
  DependentSearch search;
  if (call.settings.metric_threshold > 0 && call.n() > 0) search.run(call, call.operands.a);
  const MatrixRef& vectors = search.directions.vectors;
  MatrixRef l = make_square(call, vectors.is_array() ? vectors.local_bytes() : 0, Reserve::all);
  const Settings settings = for_metric(call.settings);
  const Result result = search.then({call.context, settings, call.type, {}, Task::factor},
                                    {.a = call.operands.a, .factor = l}, run_solve);
  l.is_factor = true;
  l.name = "B's factor";
  return {.b = l, .dropped = search.directions, .metric_condition = result.metric_condition().value_or(1)};
}

}  // namespace eig::impl
