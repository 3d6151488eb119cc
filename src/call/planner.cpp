#include "call/planner.hpp"

#include "call/check_call.hpp"
#include "call/checkpoint_call.hpp"
#include "call/host_needs.hpp"
#include "divide/merge_tree.hpp"
#include "host/arithmetic_mode.hpp"
#include "plan/cost_model.hpp"
#include "solve/solve.hpp"

namespace eig::impl {

namespace {

Problem problem_of(const Call& call) {
  const Operands& operands = call.operands;
  const Index dropped = operands.dropped.vectors.columns, kept = call.n() - dropped;
  Problem problem{.n = call.n(),
                  .type = call.type,
                  .task = call.task,
                  .upper = operands.a.upper || operands.b.upper,
                  .selection = call.settings.selection,
                  .vectors = operands.u.exists() || !operands.functions.empty(),
                  .form = operands.form,
                  .accepts_singular_metric = call.settings.accepts_singular_metric,
                  .metric_threshold = call.settings.metric_threshold,
                  .dropped = dropped,
                  .is_factored = operands.b.is_factor,
                  .functions = static_cast<int>(operands.functions.size()),
                  .factor = operands.factor.exists()};
  const std::optional<Range> selected = selected_in_advance(problem.selection, kept);
  if (problem.vectors) problem.most_vectors = selected ? selected->size() : kept;
  if (operands.u.is_array()) {
    if (selected) check_room(*selected, operands.u.columns);
    problem.most_vectors = lesser(problem.most_vectors, operands.u.columns);
  }
  return problem;
}

// Returns the parts of this process's host arrays that the solve is known to write. A selection by value may
// write none of U.
std::vector<Matrix<std::byte>> filled_outputs(const Problem& problem, const Operands& operands) {
  std::vector<Matrix<std::byte>> arrays;
  if (MatrixRef u = operands.u; u.place == Place::host && selected_in_advance(problem.selection, problem.n)) {
    u.columns = problem.most_vectors;
    arrays.push_back(u.array());
  }
  for (const auto& [f, matrix] : operands.functions) {
    if (matrix.place == Place::host) arrays.push_back(matrix.array());
  }
  return arrays;
}

// Returns what the library's own matrices take in this process, unless the caller holds them as a
// FactoredMetric.
Index own_host_bytes(const Operands& operands) {
  Index bytes = 0;
  for (const MatrixRef* matrix : operands.all())
    bytes += matrix->owner && matrix->is_array() && !operands.metric_condition ? matrix->local_bytes() : 0;
  return bytes;
}

}  // namespace

Planner::Planner(const Call& call)
    : problem(problem_of(call)),
      checking(call.settings.check && problem.vectors),
      copies(call, problem.most_vectors, checking),
      budget(call.context, call.settings),
      call_(call) {
  if (!try_kept_memory()) budget.measure(filled_outputs(problem, call.operands));
  divide_host();
}

// Asking the system what is free would take much of a small solve's time.
bool Planner::try_kept_memory() {
  const std::optional<Machine> kept = budget.kept_machine();
  if (!kept || problem.n == 0 || copies.copies_input() || copies.copies_u() ||
      !call_.settings.checkpoint.empty())
    return false;
  Machine ample = *kept;
  ample.device_budget = std::numeric_limits<Index>::max();
  const DefaultArithmetic arithmetic;
  const Plan plan = plan_for(ample);
  if (peak_bytes(plan, ample) > kept->device_budget) return false;
  kept_plan_ = plan;
  budget.use_kept(*kept);
  return true;
}

// The check's copy of U goes to disk unless it leaves half of the host's budget to the solve.
void Planner::divide_host() {
  const Operands &given = call_.operands, &checked = copies.operands;
  Index block_cyclic_arrays = 0;
  bool needs_ring = copies.copies_input() || !call_.settings.checkpoint.empty();
  const auto count = [&](const MatrixRef& solved, const MatrixRef& in_check) {
    block_cyclic_arrays += solved.layout || in_check.layout ? 1 : 0;
    needs_ring = needs_ring || solved.needs_ring() || (checking && in_check.needs_ring());
  };
  for (const auto matrix : {&Operands::a, &Operands::b, &Operands::u}) count(given.*matrix, checked.*matrix);
  for (const MatrixRef* matrix : {&given.factor, &given.dropped.vectors}) count(*matrix, {});
  for (const MatrixFunction& function : given.functions) count(function.matrix, {});
  Plan largest_tree{.problem = problem,
                    .leaf_size = call_.settings.sizes.leaf_size.value_or(kLargestLeaf),
                    .tile = call_.settings.sizes.tile.value_or(kDefaultDivideTile)};
  largest_tree.problem.n = greater(problem.n, 1);
  const Index ranks = call_.context.local_ranks();
  HostNeeds needs =
      host_needs(call_,
                 ranks * MergeTree::host_bytes(largest_tree.tree_shape()) + copies.input_bytes() +
                     own_host_bytes(given) + checkpoint_host_bytes(call_),
                 block_cyclic_arrays, needs_ring);

  HostGroup& group = call_.context.group();
  const Index u_bytes = group.sum_on_host(copies.u_bytes());
  const Index rings = group.sum_on_host(ranks * PinnedRing::least_bytes(needs.column_bytes));
  if (group.holds_for_all(u_bytes <= (budget.host_budget() - needs.fixed - rings) / 2)) {
    needs.fixed += u_bytes;
  } else {
    problem.other_disk_bytes = copies.u_bytes() * group.processes();
  }
  budget.divide(needs);
}

Plan Planner::plan_for(const Machine& machine) const {
  if (const std::optional<SavedMethod> saved = saved_method(call_))
    return make_resumed_plan(problem, call_.settings, machine, count_memory, *saved);
  const Plan own = make_plan(problem, call_.settings, machine, count_memory);
  VendorSolver* const vendor = should_hand_off(own, call_.settings) ? call_.context.vendor() : nullptr;
  return vendor != nullptr ? with_hand_off(own, *vendor, machine, count_memory) : own;
}

Index Planner::peak_bytes(const Plan& plan, const Machine& machine) const {
  return greater(plan.device_bytes,
                 checking ? plan_check(call_, problem.most_vectors, machine, 0).device_bytes : 0);
}

void Planner::run(Result::Details& outcome,
                  const std::function<void(Rank&, const Machine&, const Plan&)>& body) {
  outcome.backend = call_.context.on_gpu() ? Backend::cuda : Backend::cpu;
  outcome.ranks = call_.context.placement().size();
  budget.run([&](Rank& rank, const Machine& machine) {
    if (problem.n == 0) return;
    const Plan plan = kept_plan_ ? *kept_plan_ : plan_for(machine);
    const Index device_bytes = peak_bytes(plan, machine);
    if (rank.local == 0) {
      outcome.reduction = plan.reduction;
      outcome.peak_device_bytes = device_bytes;
      outcome.peak_host_bytes = budget.host_bytes(plan.disk_bytes > 0) + plan.host_bytes;
      outcome.disk_bytes = plan.disk_bytes;
    }
    body(rank, machine, plan);
  });
}

StageTimes Planner::forecast_stages(const Plan& plan, const Machine& machine) const {
  StageTimes stages = forecast(plan, machine);
  if (checking) stages[Stage::check] = estimate_check(plan, machine, call_.settings);
  return stages;
}

Result::Details estimate_solve(const Call& call) {
  Planner planner(call);
  Result::Details outcome;
  planner.run(outcome, [&](Rank& rank, const Machine& machine, const Plan& plan) {
    if (rank.local != 0) return;
    outcome.handed_off = plan.hands_off();
    outcome.seconds = forecast(plan, machine).total();
    outcome.stages = planner.forecast_stages(plan, machine);
    outcome.check_seconds = estimate_check(plan, machine, call.settings);
    outcome.communicated_bytes = forecast_communicated_bytes(plan);
  });
  return outcome;
}

}  // namespace eig::impl
