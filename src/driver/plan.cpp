#include "driver/plan.hpp"

#include "backend/host.hpp"
#include "driver/workspace.hpp"

namespace eig::impl {

namespace {

// Left free on a card, for the kernels that CUDA loads on first use.
constexpr Index kDeviceReserve = Index{512} << 20;
// How often the preferred sizes may be halved to fit a budget.
constexpr int kMostHalvings = 5;

struct Preferred {
  Index block_width, bandwidth, band_deferred, column_deferred, group_width, tile, slab_width;
};

Preferred preferred_sizes(Index n, const Machine& machine) {
  Preferred sizes{256, 32, 128, 32, 128, 512, 2048};
  if (machine.is_gpu) {
    sizes = {2048, TensorShape::kBandwidth, 512, 64, n < 12288 ? 512 : 1024, kDefaultDivideTile, 32768};
  }
  // Several block columns a rank keep the ranks equally busy as the trailing matrix shrinks.
  while (machine.ranks > 1 && sizes.block_width > 128 && n < 4 * sizes.block_width * machine.ranks) {
    sizes.block_width /= 2;
  }
  return sizes;
}

// docs/performance.md gives the measurements behind this.
template <class T>
Reduction faster_reduction(const Problem& problem, const Machine& machine) {
  const bool few_vectors = 4 * problem.most_vectors <= problem.n;
  Index crossover = few_vectors ? 1000 : 6000;
  if (machine.is_gpu)
    crossover = machine.tensor_cores || few_vectors ? 256 : std::numeric_limits<Index>::max();
  return problem.n >= crossover ? Reduction::two_stage : Reduction::one_stage;
}

// All but the bytes, with the widest slab worth having.
Plan choose_sizes(const Problem& problem, const Tuning& given, const Machine& machine, Reduction reduction,
                  int halvings) {
  const Preferred preferred = preferred_sizes(problem.n, machine);
  const auto size = [&](std::optional<Index> fixed, Index wanted) {
    return lesser(fixed.value_or(greater(wanted >> halvings, 8)), greater(problem.n, 1));
  };
  Plan plan{.problem = problem, .ranks = machine.ranks, .reduction = reduction};
  plan.bandwidth = plan.two_stage() ? given.bandwidth.value_or(preferred.bandwidth) : 1;
  plan.block_width = round_up(size(given.block_width, preferred.block_width), plan.bandwidth);
  plan.deferred_columns = round_up(
      size(given.deferred_columns, plan.two_stage() ? preferred.band_deferred : preferred.column_deferred),
      plan.bandwidth);
  plan.group_width = lesser(size(given.group_width, preferred.group_width), plan.block_width);
  plan.leaf_size = given.leaf_size.value_or(kLargestLeaf);
  plan.tile = given.tile.value_or(preferred.tile >> halvings);
  plan.slab_width =
      lesser(given.slab_width.value_or(preferred.slab_width), ceil_div(problem.most_vectors, plan.ranks));
  plan.tensor_cores =
      machine.tensor_cores && plan.bandwidth == TensorShape::kBandwidth && !given.portable_reflectors;
  return plan;
}

template <class T>
Plan with_slab(Plan plan, Index slab_width) {
  plan.slab_width = slab_width;
  Arena counter;
  const Workspace<T> counted(counter, plan, 0);  // No rank holds more than rank 0.
  plan.device_bytes = counter.peak_bytes();
  return plan;
}

// The widest slab between the two that fits, given that the narrow one does.
template <class T>
Plan widest_fit(Plan fits, Index too_wide, Index budget) {
  while (fits.slab_width + 1 < too_wide) {
    const Plan middle = with_slab<T>(fits, (fits.slab_width + too_wide) / 2);
    if (middle.device_bytes <= budget) {
      fits = middle;
    } else {
      too_wide = middle.slab_width;
    }
  }
  return fits;
}

}  // namespace

void Machine::refuse(Index needed) const {
  if (budget_is_host)
    fail_for_memory(ErrorCode::host_memory, "on the host", needed * ranks, device_budget * ranks);
  fail_for_memory(ErrorCode::device_memory, ranks > 1 ? "on each rank's device" : "on the device", needed,
                  device_budget);
}

Machine survey(Rank& rank, const Options::Details& options, int sharers, Index host_bytes) {
  const DeviceTraits& traits = rank.device.traits();
  const Index free = rank.device.free_bytes();
  const Index share =
      greater(free - (traits.is_gpu ? lesser(kDeviceReserve, free / 4) : host_bytes), 0) / sharers;
  Machine all{.ranks = rank.count,
              .sharers = sharers,
              .cores = usable_cores(),
              .is_gpu = traits.is_gpu,
              .fast_fp64 = traits.fast_fp64,
              .tensor_cores = traits.fp64_tensor_cores && traits.shared_bytes > TensorShape::kSharedBytes,
              .device_budget = lesser(options.device_memory.value_or(share), share)};
  for (const Machine& other : rank.communicator.all_gather(std::vector{all})) {
    all.sharers = std::max(all.sharers, other.sharers);
    all.cores = std::min(all.cores, other.cores);
    all.fast_fp64 = all.fast_fp64 && other.fast_fp64;
    all.tensor_cores = all.tensor_cores && other.tensor_cores;
    all.device_budget = lesser(all.device_budget, other.device_budget);
  }
  all.budget_is_host = !all.is_gpu && options.device_memory != all.device_budget;
  return all;
}

template <class T>
Plan make_plan(const Problem& problem, const Options::Details& options, const Machine& machine) {
  std::vector<Reduction> reductions{options.reduction};
  if (options.reduction == Reduction::automatic) {
    reductions = {faster_reduction<T>(problem, machine),
                  Reduction::one_stage};  // That needs half the memory.
  }
  Index least = std::numeric_limits<Index>::max();
  for (const Reduction reduction : reductions) {
    for (int halvings = 0; halvings <= kMostHalvings; ++halvings) {
      const Plan sizes = choose_sizes(problem, options.tuning, machine, reduction, halvings);
      const Plan wide = with_slab<T>(sizes, sizes.slab_width);
      if (wide.device_bytes <= machine.device_budget) return wide;
      const Plan narrow =
          options.tuning.slab_width ? wide : with_slab<T>(sizes, lesser(sizes.slab_width, sizes.tile));
      if (narrow.device_bytes <= machine.device_budget)
        return widest_fit<T>(narrow, wide.slab_width, machine.device_budget);
      least = lesser(least, narrow.device_bytes);
    }
  }
  machine.refuse(least);
}

#define EIG_PLAN_FOR(T) template Plan make_plan<T>(const Problem&, const Options::Details&, const Machine&);
EIG_FOR_EACH_SCALAR(EIG_PLAN_FOR)

}  // namespace eig::impl
