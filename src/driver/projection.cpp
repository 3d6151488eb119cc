#include "driver/projection.hpp"

#include "driver/forecast.hpp"
#include "driver/selection.hpp"

namespace eig::impl {

template <Scalar T>
Estimate project(const Options& options, int gpus, Index n, bool vectors, std::optional<Form> form) {
  constexpr Index kAmple = Index{1} << 50;
  const Options::Details& given = options.details();
  check_order(n, "n");
  const Index selected = selected_in_advance(given.selection, n).value_or(Range{0, n}).size();
  const Problem problem{.n = n,
                        .entry_bytes = kBytes<T>,
                        .is_complex = kIsComplex<Own<T>>,
                        .vectors = vectors,
                        .most_vectors = vectors ? selected : 0,
                        .form = form};
  const Machine machine{
      .ranks = gpus,
      .hosts = static_cast<int>(ceil_div(gpus, kProjectedCardsInHost)),
      .is_gpu = true,
      .tensor_cores = true,
      .link_speed = given.link_speed,
      .device_budget = given.device_memory.value_or(kProjectedDeviceBytes),
      .host_allowance = given.host_memory.value_or(kAmple) / std::min(gpus, kProjectedCardsInHost),
      .disk_budget = kAmple};
  Result::Details found;
  found.backend = Backend::cuda;
  found.ranks = gpus;
  if (n == 0) return Estimate(found);

  const Plan plan = make_plan<Own<T>>(problem, given, machine);
  found.reduction = plan.reduction;
  found.stages = forecast(plan, machine);
  found.seconds = total_seconds(found.stages);
  found.check_seconds = forecast_check(problem, machine).seconds;
  found.peak_device_bytes = plan.device_bytes;
  found.peak_host_bytes = plan.host_bytes;
  found.disk_bytes = plan.disk_bytes;
  found.communicated_bytes = forecast_communicated_bytes(plan);
  return Estimate(found);
}

#define EIG_PROJECT_FOR(T) \
  template Estimate project<T>(const Options&, int, Index, bool, std::optional<Form>);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_PROJECT_FOR)

}  // namespace eig::impl
