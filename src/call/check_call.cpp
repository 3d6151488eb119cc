#include "call/check_call.hpp"

#include "call/host_needs.hpp"
#include "plan/cost_model.hpp"
#include "runtime/stage_monitor.hpp"
#include "verify/panels.hpp"

namespace eig::impl {

namespace {

// Below this order, forming A U takes under half a second.
constexpr Index kLeastDerivingOrder = 20000;

// A checkpoint does not hold the remainder, from which the pairs are derived.
CheckPlan fit(const Problem& problem, const Machine& machine, bool has_checkpoint, Index budget) {
  const CheckShape wanted{
      .n = problem.n,
      .m = problem.most_vectors,
      .ranks = machine.ranks,
      .wide = machine.fast_fp64,
      .form = problem.form,
      .derives_pairs = machine.tensor_cores && problem.n >= kLeastDerivingOrder && !has_checkpoint};
  return problem.type.visit([&]<class T>(T) {
    const CheckShape shape = fit_check<T>(wanted, budget);
    return CheckPlan{shape, check_bytes<T>(shape)};
  });
}

}  // namespace

CheckPlan plan_check(const Call& call, Index m, const Machine& machine, Index budget) {
  const CheckPlan plan =
      fit({.n = call.n(), .type = call.type, .most_vectors = m, .form = call.operands.form}, machine,
          call.checkpoint != nullptr, budget);
  if (plan.device_bytes > machine.device_budget) machine.refuse(plan.device_bytes);
  return plan;
}

double estimate_check(const Plan& plan, const Machine& machine, const Settings& settings) {
  if (plan.problem.most_vectors == 0) return 0;
  const CheckShape shape = fit(plan.problem, machine, !settings.checkpoint.empty(), plan.device_bytes).shape;
  return forecast_check(
      plan.problem, machine,
      {shape.block_width, verify::rounds(shape, shape.form ? shape.m : shape.n), shape.derives_pairs});
}

Accuracy run_check(const Call& call, Rank& rank, DeviceMemory& memory, const CheckPlan& plan,
                   const Operands& operands, std::span<const double> values, std::optional<double> norm,
                   SavedVectors* saved) {
  return call.type.visit([&]<class T>(T) {
    Arena arena(memory, Lifetime::lasting);
    FullCheck<T> check(arena, plan.shape);
    rank.queue.synchronize();
    rank.communicator.barrier();  // All memory is allocated before the first collective.
    std::optional<MatrixAccess> a, b, u, dropped;
    open(a, operands.a, call, rank);
    open(b, operands.b, call, rank);
    open(u, operands.u, call, rank);
    open(dropped, operands.dropped.vectors, call, rank);
    if (saved != nullptr)
      saved->follow_check(rank, u.value(), as_bytes(check.use_checkpoint(saved->checkpoint)));
    return check.run(rank, a.value(), u.value(), values, norm, call.settings.tolerance,
                     {b ? &*b : nullptr, dropped ? &*dropped : nullptr, &operands.dropped});
  });
}

Accuracy check_pairs(const Call& call, std::span<const double> values) {
  const Operands& operands = call.operands;
  const Index n = call.n(), m = std::ssize(values);
  if (operands.u.rows != n)
    fail(ErrorCode::invalid_argument, "A has order ", n, ", but U has ", operands.u.rows, " rows");
  if (m > n) fail(ErrorCode::invalid_argument, "there are ", m, " eigenvalues, but A has order ", n);
  Accuracy accuracy{.ok = true};
  if (m == 0) return accuracy;

  Index block_cyclic_arrays = 0;
  bool needs_ring = false;
  for (const MatrixRef* matrix : {&operands.a, &operands.b, &operands.dropped.vectors, &operands.u}) {
    matrix->make_ready(call.context.on_gpu());
    block_cyclic_arrays += matrix->layout ? 1 : 0;
    needs_ring = needs_ring || matrix->needs_ring();
  }
  MemoryBudget budget(call.context, call.settings);
  budget.measure();
  budget.divide(host_needs(call, 0, block_cyclic_arrays, needs_ring));

  std::vector<StageMonitor> monitors(static_cast<std::size_t>(call.context.local_ranks()));
  budget.run([&](Rank& rank, const Machine& machine) {
    const CheckPlan plan = plan_check(call, m, machine, machine.device_budget);
    StageTimes weights;
    weights[Stage::check] = 1;
    if (machine.is_watched) monitors[rank.local].watch(rank, call.settings.progress, weights);
    monitors[rank.local].run(rank, Stage::check, [&] {
      DeviceMemory& memory = budget.allocate(rank, machine, plan.device_bytes, false);
      const Accuracy found = run_check(call, rank, memory, plan, operands, values, std::nullopt);
      if (rank.local == 0) accuracy = found;
    });
  });
  monitors.front().finish();
  return accuracy;
}

}  // namespace eig::impl
