// The plan for GPUs that this machine need not have.
#include "api/matrix.hpp"
#include "call/check_call.hpp"
#include "call/result.hpp"
#include "eig/eig.hpp"
#include "plan/cost_model.hpp"
#include "solve/solve.hpp"

namespace eig {

namespace {

Estimate project_for(impl::ScalarType type, const impl::Settings& settings, Index n, bool vectors,
                     std::optional<Form> form) {
  using namespace impl;
  constexpr Index kAmple = Index{1} << 50;
  check_order(n, "n");
  const int gpus = std::max(static_cast<int>(settings.placement.devices.size()), 1);
  const Index selected = selected_in_advance(settings.selection, n).value_or(Range{0, n}).size();
  const Problem problem{
      .n = n, .type = type, .vectors = vectors, .most_vectors = vectors ? selected : 0, .form = form};
  const Machine machine{.ranks = gpus,
                        .hosts = static_cast<int>(ceil_div(gpus, ProjectedMachine::kCardsInHost)),
                        .is_gpu = true,
                        .tensor_cores = true,
                        .link_speed = settings.link_speed,
                        .device_budget = settings.device_memory.value_or(ProjectedMachine::kDeviceBytes),
                        .host_allowance = settings.host_memory.value_or(kAmple) /
                                          std::min(gpus, ProjectedMachine::kCardsInHost),
                        .disk_budget = kAmple};
  Result::Details found;
  found.backend = Backend::cuda;
  found.ranks = gpus;
  if (n == 0) return Estimate(found);

  const Plan plan = make_plan(problem, settings, machine, count_memory);
  found.reduction = plan.reduction;
  found.stages = forecast(plan, machine);
  found.seconds = found.stages.total();
  found.check_seconds = estimate_check(plan, machine, settings);
  found.peak_device_bytes = plan.device_bytes;
  found.peak_host_bytes = plan.host_bytes;
  found.disk_bytes = plan.disk_bytes;
  found.communicated_bytes = forecast_communicated_bytes(plan);
  return Estimate(found);
}

}  // namespace

template <Scalar T>
Estimate project(const Options& options, Index n, bool vectors, std::optional<Form> form) {
  return project_for(impl::kScalarType<T>, options.details(), n, vectors, form);
}

#define EIG_PROJECT_FOR(T) template Estimate project<T>(const Options&, Index, bool, std::optional<Form>);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_PROJECT_FOR)

}  // namespace eig
