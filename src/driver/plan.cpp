#include "driver/plan.hpp"

#include "backend/by_type.hpp"
#include "driver/forecast.hpp"
#include "driver/workspace.hpp"

namespace eig::impl {

namespace {

// How often the preferred sizes may be halved to fit a budget, and the least that they become.
constexpr int kMostHalvings = 5;
constexpr Index kLeastSize = 8;
// Jacobi's method costs the square of a leaf's order for each row. A GPU saves more by having fewer levels.
constexpr Index kCpuLeaf = 16;
// One block column is held while two others stream.
constexpr int kSlots = 3;

struct Preferred {
  Index block_width, bandwidth, band_deferred, column_deferred, group_width, tile, slab_width;
};

Preferred preferred_sizes(Index n, const Machine& machine, bool roomy) {
  Preferred sizes{256, 32, 128, 32, 128, 512, 2048};
  // The BLAS's threads need large products. A wider band costs the chase and the panels only O(N^2).
  if (roomy && n >= 3000) sizes = {384, 48, 144, 32, 192, 512, 4096};
  if (machine.is_gpu) {
    sizes = {2048, TensorShape::kBandwidth, 512, 64, n < 12288 ? 512 : 1024, kDefaultDivideTile, 32768};
  }
  if (!machine.is_gpu) {  // CPU ranks may share one memory, so each takes less when there are more.
    sizes.slab_width = greater(sizes.slab_width / machine.ranks, 256);
    if (machine.ranks > 2) sizes.tile /= 2;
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
  Index crossover = few_vectors ? by_type<T>(500, 250, 250, 250) : by_type<T>(1000, 700, 500, 350);
  if (machine.is_gpu) {
    // A column of the one-stage reduction has several times the latency, so only its fewer flops can pay.
    const bool flops_are_dear = !machine.fast_fp64 && !kIsSingle<T>;
    crossover = flops_are_dear && !few_vectors ? std::numeric_limits<Index>::max() : 0;
  }
  return problem.n >= crossover ? Reduction::two_stage : Reduction::one_stage;
}

// The largest order that a GPU hands to cuSOLVER. docs/performance.md gives the measurements behind this.
template <class T>
Index hand_off_limit(bool vectors) {
  return vectors ? by_type<T>(2200, 2200, 2560, 2200) : 2048;
}

// How far each size is from the preferred one. A wider band means fewer passes over the triangle.
struct Halvings {
  int band = 0, block = 0, deferred = 0, tile = 0;
};
constexpr int kMostBandHalvings = 2, kMostBandDoublings = 3;

// Splitting pays on the cards whose tensor cores are fast, if the operands are not thin.
SplitShape choose_split(const Plan& plan, const Tuning& given, const Machine& machine) {
  constexpr Index kLeastWidth = 512, kLeastOrder = 4096, kLeastWork = Index{1} << 31, kBlocksInEdge = 8;
  const bool pays = machine.tensor_cores && plan.block_width >= kLeastWidth && plan.problem.n >= kLeastOrder;
  if (!plan.problem.is_single() || !given.split_single.value_or(pays)) return {};
  return {lesser(kBlocksInEdge * plan.block_width, plan.problem.n), given.split_single ? 0 : kLeastWork};
}

// All but the placement, with the widest slab worth having. Without halvings, memory is no concern.
Plan choose_sizes(const Problem& problem, const Tuning& given, const Machine& machine, Reduction reduction,
                  std::optional<Halvings> tight) {
  const Preferred preferred = preferred_sizes(problem.n, machine, !tight);
  const Halvings halvings = tight.value_or(Halvings{});
  const auto size = [&](std::optional<Index> fixed, Index wanted) {
    return lesser(fixed.value_or(greater(wanted, kLeastSize)), greater(problem.n, 1));
  };
  Plan plan{.problem = problem, .ranks = machine.ranks, .reduction = reduction};
  const Index band = preferred.bandwidth << kMostBandDoublings >> (kMostBandDoublings + halvings.band);
  const Index deferred = plan.two_stage() ? preferred.band_deferred : preferred.column_deferred;
  plan.bandwidth = plan.two_stage() ? given.bandwidth.value_or(lesser(band, kWidestBand)) : 1;
  plan.block_width =
      round_up(size(given.block_width, preferred.block_width >> halvings.block), plan.bandwidth);
  plan.deferred_columns =
      round_up(size(given.deferred_columns, deferred >> halvings.deferred), plan.bandwidth);
  plan.split = choose_split(plan, given, machine);
  // A slab is split anew for each group.
  const Index groups = plan.split.edge > 0 && problem.n >= 49152 ? 2 : 1;
  plan.group_width = lesser(size(given.group_width, groups * preferred.group_width), plan.block_width);
  plan.leaf_size = given.leaf_size.value_or(machine.is_gpu ? kLargestLeaf : kCpuLeaf);
  plan.tile = given.tile.value_or(preferred.tile >> halvings.tile);
  plan.slab_width =
      lesser(given.slab_width.value_or(preferred.slab_width), ceil_div(problem.most_vectors, plan.ranks));
  if (!given.portable_reflectors) {
    if (!machine.is_gpu) plan.sweep_kernel = SweepKernel::cpu;
    if (machine.tensor_cores && plan.bandwidth == TensorShape::kBandwidth)
      plan.sweep_kernel = SweepKernel::tensor;
  }
  return plan;
}

// What a rank's workspace takes.
struct Usage {
  Index device, host, disk;
  Index reducing, afterwards;  // On the device, in each phase.
};

template <class T>
Usage count(const Plan& plan, int rank) {
  Arena arena;
  Spill spill(plan.host_allowance);
  const Workspace<T> counted(arena, spill, plan, rank);
  return {arena.peak_bytes(), spill.host_bytes(), spill.disk_bytes(), counted.bytes_reducing,
          counted.bytes_afterwards};
}

// Tries sizes, and keeps the plan that should be fastest.
class Search {
 public:
  using Count = Usage (*)(const Plan&, int rank);

  Search(const Problem& problem, const Options::Details& options, const Machine& machine, Count count)
      : problem_(problem), options_(options), given_(options.tuning), machine_(machine), count_(count) {}

  Plan run() {
    const auto wanted = [&](Reduction reduction) {
      return options_.reduction == reduction || options_.reduction == Reduction::automatic;
    };
    for (const Reduction reduction : {Reduction::two_stage, Reduction::one_stage}) {
      if (wanted(reduction) && consider(smallest(reduction))) try_all(reduction);
    }
    if (best_) return counted(*best_);
    if (least_disk_ < kNever) machine_.refuse_disk(options_.scratch, least_disk_);

    const Index least = least_device_;
    if (!wanted(Reduction::two_stage)) consider(smallest(Reduction::two_stage));
    machine_.refuse(
        least, least_device_ < least ? "the two-stage reduction needs " + format_bytes(least_device_) : "");
  }

 private:
  static constexpr Index kNever = std::numeric_limits<Index>::max();

  [[nodiscard]] Plan sized(Reduction reduction, Halvings halvings) const {
    return choose_sizes(problem_, given_, machine_, reduction, halvings);
  }

  [[nodiscard]] Plan smallest(Reduction reduction) const {
    Plan plan = sized(reduction, {kMostBandHalvings, kMostHalvings, kMostHalvings, kMostHalvings});
    if (!given_.slab_width) plan.slab_width = lesser(plan.slab_width, kLeastSize);
    return plan;
  }

  // The deferred columns take memory only in the reduction, and the tile only afterwards; so each is chosen
  // alone.
  void try_all(Reduction reduction) {
    const bool free_band = reduction == Reduction::two_stage && !given_.bandwidth;
    const auto most = [](const std::optional<Index>& fixed) { return fixed ? 0 : kMostHalvings; };
    for (int band = free_band ? kMostBandHalvings : 0; band >= (free_band ? -kMostBandDoublings : 0);
         --band) {
      for (int block = most(given_.block_width); block >= 0; --block) {
        Halvings halvings{band, block, kMostHalvings, kMostHalvings};
        for (const auto& [size, fixed] :
             {std::pair{&halvings.tile, given_.tile}, {&halvings.deferred, given_.deferred_columns}}) {
          double fastest = INFINITY;
          int chosen = *size;
          for (*size = most(fixed); *size >= 0; --*size) {
            const double seconds = try_slabs(sized(reduction, halvings));
            if (seconds <= fastest && seconds < INFINITY)
              std::tie(fastest, chosen) = std::pair{seconds, *size};
          }
          *size = chosen;
        }
      }
    }
  }

  // From narrow slabs to the widest that fits. Returns the least time.
  double try_slabs(Plan plan) {
    if (given_.slab_width || plan.slab_width == 0) return consider(plan).value_or(INFINITY);
    const Index widest = plan.slab_width, each = ceil_div(problem_.most_vectors, plan.ranks);
    double fastest = INFINITY;
    for (Index rounds = ceil_div(each, kLeastSize); rounds > 0;
         rounds = rounds > 24 ? greater(rounds * 2 / 3, 24) : rounds - 1) {
      plan.slab_width = lesser(even_slab_width(each, rounds), widest);
      const std::optional<double> seconds = consider(plan);
      if (!seconds) break;
      fastest = std::min(fastest, *seconds);
      if (plan.slab_width == widest) break;
    }
    return fastest;
  }

  // The time of these sizes, if they fit.
  std::optional<double> consider(Plan plan) {
    if (!place(plan)) return std::nullopt;
    const double seconds = total_seconds(forecast(plan, machine_));
    if (!best_ || seconds < best_seconds_) std::tie(best_, best_seconds_) = std::pair{plan, seconds};
    return seconds;
  }

  // Gives the triangles what the stages leave of the device. No rank needs more than rank 0.
  bool place(Plan& plan) {
    const Layout layout{problem_.n, plan.block_width, plan.ranks, 0};
    const Index triangle = BlockTable::total_bytes(layout, problem_.entry_bytes);
    const Index block = BlockTable::largest_bytes(layout, problem_.entry_bytes);
    const Index sweeps = plan.two_stage() && plan.slab_width > 0 ? triangle : 0;
    const Index metric = problem_.form ? triangle : 0;
    const Usage in_core = count_(plan, 0);
    const Index reducing = in_core.reducing - triangle - metric + kSlots * block;
    const Index afterwards = in_core.afterwards - triangle - sweeps - metric + kSlots * block;

    // The one-stage reduction reads the whole trailing matrix for each column.
    const Index least =
        lesser(in_core.device, greater(reducing + (plan.two_stage() ? 0 : triangle), afterwards));
    least_device_ = lesser(least_device_, least);
    const Index budget = machine_.device_budget;
    if (in_core.device <= budget || least > budget) return least <= budget;

    plan.slots = kSlots;
    plan.host_allowance = machine_.host_allowance;
    const Index at_first = lesser(budget - reducing, triangle), kept = lesser(at_first, budget - afterwards);
    plan.triangle = {kept, at_first};
    plan.sweeps = {lesser(budget - afterwards - kept, sweeps)};
    plan.metric.at_first = lesser(budget - reducing - at_first, metric);
    plan.metric.kept = lesser(plan.metric.at_first, budget - afterwards - kept - plan.sweeps.kept);

    // Whole blocks leave some of each tier unused, so near the limit only a count will tell.
    const Index beyond = triangle - kept + sweeps - plan.sweeps.kept + metric - plan.metric.kept -
                         plan.host_allowance + (problem_.form ? 4 : 3) * block;
    if (plan.ranks * beyond + problem_.other_disk_bytes <= machine_.disk_budget && beyond > 0) return true;
    const Index disk = beyond > 0 ? counted(plan).disk_bytes : problem_.other_disk_bytes;
    if (disk > machine_.disk_budget) least_disk_ = lesser(least_disk_, disk);
    return disk <= machine_.disk_budget;
  }

  [[nodiscard]] Plan counted(Plan plan) const {
    plan.disk_bytes = problem_.other_disk_bytes;
    for (int rank = 0; rank < (plan.slots > 0 ? plan.ranks : 1); ++rank) {
      const Usage usage = count_(plan, rank);
      plan.device_bytes = greater(plan.device_bytes, usage.device);
      plan.host_bytes += usage.host;
      plan.disk_bytes += usage.disk;
    }
    return plan;
  }

  const Problem& problem_;
  const Options::Details& options_;
  const Tuning& given_;
  const Machine& machine_;
  Count count_;
  std::optional<Plan> best_;
  double best_seconds_ = 0;
  Index least_device_ = kNever, least_disk_ = kNever;
};

}  // namespace

template <class T>
Plan make_plan(const Problem& problem, const Options::Details& options, const Machine& machine) {
  if (problem.other_disk_bytes > machine.disk_budget)
    machine.refuse_disk(options.scratch, problem.other_disk_bytes);
  const bool automatic = options.reduction == Reduction::automatic;
  Plan preferred =
      choose_sizes(problem, options.tuning, machine,
                   automatic ? faster_reduction<T>(problem, machine) : options.reduction, std::nullopt);
  preferred.device_bytes = count<T>(preferred, 0).device;
  preferred.disk_bytes = problem.other_disk_bytes;
  if (preferred.device_bytes <= machine.device_budget) return preferred;
  return Search(problem, options, machine, count<T>).run();
}

template <class T>
bool should_hand_off(const Plan& own, const Options::Details& options) {
  if (options.reduction != Reduction::automatic || own.ranks > 1 || own.slots > 0) return false;
  if (options.hand_off != HandOffRule::automatic) return options.hand_off == HandOffRule::always;
  // Whoever tunes our stages wants them to run.
  return options.tuning == Tuning{} && own.problem.n <= hand_off_limit<T>(own.problem.most_vectors > 0);
}

template <class T>
Plan with_hand_off(const Plan& own, VendorSolver& vendor, const Machine& machine) {
  Plan plan = own;
  plan.slab_width = own.problem.most_vectors;  // All are certified before any is delivered.
  plan.vendor_bytes = vendor.work_bytes(HandOff<T>::problem(own.problem.n, plan.slab_width > 0));
  if (!plan.hands_off()) return own;
  plan.device_bytes = count<T>(plan, 0).device;
  return plan.device_bytes <= machine.device_budget ? plan : own;
}

#define EIG_PLAN_FOR(T)                                                                \
  template Plan make_plan<T>(const Problem&, const Options::Details&, const Machine&); \
  template bool should_hand_off<T>(const Plan&, const Options::Details&);              \
  template Plan with_hand_off<T>(const Plan&, VendorSolver&, const Machine&);
EIG_FOR_EACH_SCALAR(EIG_PLAN_FOR)

}  // namespace eig::impl
