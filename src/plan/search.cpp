// The search for the fastest sizes that fit the budgets.
#include "iteration/band_rows.hpp"
#include "plan/cost_model.hpp"
#include "plan/sizes.hpp"
#include "plan/tuning.hpp"
#include "storage/block_table.hpp"

namespace eig::impl {

using namespace tuning;

namespace {

// Returns what the first rank's saved bands take.
Index saved_band_bytes(const Plan& plan) {
  const Distribution dist{plan.problem.n, plan.block_width, plan.ranks, 0};
  const Index entry =
      ScalarType{plan.problem.type.is_single && !plan.iterates, plan.problem.type.is_complex}.bytes();
  Index bytes = 0;
  for (Index k = 0; k < dist.held(); ++k)
    bytes += 2 * plan.bandwidth * (dist.n - dist.columns(dist.nth_held(k)).begin) * entry;
  return bytes;
}

// Returns the methods that the options allow. The first is the fastest when memory is no concern.
std::vector<Method> methods_for(const Problem& problem, const Settings& settings, const Machine& machine) {
  if (problem.only_factors()) return {{Reduction::two_stage}};  // Its sizes allow a triangle out of core.
  const Method iteration{Reduction::two_stage, problem.most_vectors > 0};
  const bool can_iterate =
      settings.reduction != Reduction::one_stage && settings.sizes.bandwidth.value_or(1) <= kIterationBand;
  if (settings.route == VectorRoute::inverse_iteration) {
    if (can_iterate) return {iteration};
    fail(ErrorCode::invalid_argument,
         "inverse iteration needs the two-stage reduction, with a bandwidth of at most ", kIterationBand);
  }
  std::vector<Method> methods{{settings.reduction}};
  if (settings.reduction == Reduction::automatic) {
    methods = {{Reduction::two_stage}, {Reduction::one_stage}};
    if (faster_reduction(problem, machine) == Reduction::one_stage) std::swap(methods[0], methods[1]);
  }
  const auto seconds = [&](Method method) {
    return forecast(choose_sizes(problem, settings, machine, method, std::nullopt), machine).total();
  };
  const bool may_iterate =
      settings.route == VectorRoute::automatic && can_iterate && iteration.iterates &&
      problem.n >= (machine.tensor_cores ? kLeastTensorIterationOrder : kLeastIterationOrder);
  if (may_iterate && seconds(iteration) < seconds(methods.front()))
    methods.insert(methods.begin(), iteration);
  return methods;
}

// Tries sizes, and keeps the plan that should be fastest.
class Search {
 public:
  Search(const Problem& problem, const Settings& settings, const Machine& machine, MemoryCounter count)
      : problem_(problem), settings_(settings), given_(settings.sizes), machine_(machine), count_(count) {}

  Plan run(const std::vector<Method>& methods) {
    for (const Method method : methods) {
      if (consider(smallest(method))) try_all(method);
    }
    if (best_) return counted(*best_);
    if (least_disk_ < kNever) machine_.refuse_disk(settings_.scratch, least_disk_);

    const Index least = least_device_;
    if (settings_.reduction == Reduction::one_stage) consider(smallest({Reduction::two_stage}));
    machine_.refuse(
        least, least_device_ < least ? "the two-stage reduction needs " + format_bytes(least_device_) : "");
  }

 private:
  static constexpr Index kNever = std::numeric_limits<Index>::max();

  [[nodiscard]] Plan sized(Method method, Halvings halvings) const {
    return choose_sizes(problem_, settings_, machine_, method, halvings);
  }

  [[nodiscard]] Plan smallest(Method method) const {
    Plan plan = sized(method, {kMostBandHalvings, kMostHalvings, kMostHalvings, kMostHalvings});
    if (!given_.slab_width) plan.slab_width = lesser(plan.slab_width, kLeastSize);
    return plan;
  }

  // Returns the time if the workspace took no memory, and the triangle had the whole budget.
  [[nodiscard]] double least_seconds(Plan plan) const {
    plan.triangle = {machine_.device_budget};
    plan.host_allowance = machine_.host_allowance;
    return forecast(plan, machine_).total();
  }

  // The deferred columns take memory only in the reduction, and the tile only afterwards; so each is chosen
  // alone.
  void try_all(Method method) {
    const bool free_band = method.reduction == Reduction::two_stage && !method.iterates && !given_.bandwidth;
    const auto most = [](const std::optional<Index>& fixed) { return fixed ? 0 : kMostHalvings; };
    // Wide blocks come first, because they are quickest to count.
    for (int block = 0; block <= most(given_.block_width); ++block) {
      for (int band = free_band ? -kMostBandDoublings : 0; band <= (free_band ? kMostBandHalvings : 0);
           ++band) {
        if (least_seconds(sized(method, {band, block})) > best_seconds_) continue;
        Halvings halvings{band, block, kMostHalvings, kMostHalvings};
        for (const auto& [size, fixed] :
             {std::pair{&halvings.tile, given_.tile}, {&halvings.deferred, given_.deferred_columns}}) {
          double fastest = INFINITY;
          int chosen = *size;
          for (*size = most(fixed); *size >= 0; --*size) {
            const double seconds = try_slabs(sized(method, halvings));
            if (seconds <= fastest && seconds < INFINITY)
              std::tie(fastest, chosen) = std::pair{seconds, *size};
          }
          *size = chosen;
        }
      }
    }
  }

  // Tries slabs from narrow ones to the widest that fits, and returns the least time.
  double try_slabs(Plan plan) {
    if (given_.slab_width || plan.slab_width == 0) return consider(plan).value_or(INFINITY);
    const Index widest = plan.slab_width, each = ceil_div(problem_.most_vectors, plan.ranks);
    double fastest = INFINITY;
    for (Index rounds = ceil_div(each, kLeastSize); rounds > 0;
         rounds = rounds > kRoundsTriedInTurn ? greater(rounds * 2 / 3, kRoundsTriedInTurn) : rounds - 1) {
      plan.slab_width = lesser(even_slab_width(each, rounds), widest);
      const std::optional<double> seconds = consider(plan);
      if (!seconds) break;
      fastest = std::min(fastest, *seconds);
      if (plan.slab_width == widest) break;
    }
    return fastest;
  }

  // Returns the least time of these sizes, if they fit in any way. The bulge reflectors and the iteration's
  // factors get only the memory that is to spare.
  std::optional<double> consider(Plan plan) {
    std::optional<double> fastest;
    const auto fits_in_core = [&] {
      Plan placed = plan;
      const std::optional<double> seconds = place_and_time(placed);
      if (seconds) fastest = std::min(fastest.value_or(INFINITY), *seconds);
      return seconds && placed.slots == 0;
    };
    if (fits_in_core() || !plan.two_stage() || plan.slab_width == 0) return fastest;
    plan.keeps_sweeps = false;
    for (const Index segment : plan.iterates ? segment_choices(problem_.n) : std::vector{plan.segment}) {
      plan.segment = segment;
      if (fits_in_core()) break;
    }
    return fastest;
  }

  // Returns the time of a plan if it fits, and keeps the fastest so far.
  std::optional<double> place_and_time(Plan& plan) {
    if (!place(plan)) return std::nullopt;
    const double seconds = forecast(plan, machine_).total();
    if (!best_ || seconds < best_seconds_) std::tie(best_, best_seconds_) = std::pair{plan, seconds};
    return seconds;
  }

  // Gives the triangles what the stages leave of the device. No rank needs more than rank 0.
  bool place(Plan& plan) {
    const Distribution dist{problem_.n, plan.block_width, plan.ranks, 0};
    const Index triangle = BlockTable::total_bytes(dist, problem_.type.bytes());
    const Index block = BlockTable::largest_bytes(dist, problem_.type.bytes());
    // Out of core, the saved bands leave the device, and the iteration keeps neither reflectors nor long
    // segments.
    const bool has_sweeps = plan.two_stage() && plan.slab_width > 0;
    const Index sweeps = has_sweeps && plan.keeps_sweeps ? triangle : 0;
    const Index bands = has_sweeps && !plan.keeps_sweeps ? saved_band_bytes(plan) : 0;
    const Index metric = problem_.form ? triangle : 0, functions = problem_.functions * triangle;
    const MemoryUse in_core = count_(plan, 0);
    if (plan.iterates && (plan.keeps_sweeps || plan.segment > segment_choices(problem_.n).back()))
      return in_core.device <= machine_.device_budget;
    const Index reducing = in_core.reducing - triangle - metric + kSlots * block;
    const Index afterwards =
        in_core.afterwards - triangle - sweeps - bands - metric - functions + kSlots * block;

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
    const Index left = budget - afterwards - kept - plan.sweeps.kept - plan.metric.kept;
    plan.function = {lesser(left, functions) / greater(problem_.functions, 1)};

    // Whole blocks leave some device and host memory unused, so near the limit only a count will tell.
    const Index beyond = triangle - kept + 2 * bands + sweeps - plan.sweeps.kept + metric - plan.metric.kept +
                         problem_.functions * (triangle - plan.function.kept + block) - plan.host_allowance +
                         (problem_.form ? 4 : 3) * block;
    if (plan.ranks * beyond + problem_.other_disk_bytes <= machine_.disk_budget && beyond > 0) return true;
    const Index disk = beyond > 0 ? counted(plan).disk_bytes : problem_.other_disk_bytes;
    if (disk > machine_.disk_budget) least_disk_ = lesser(least_disk_, disk);
    return disk <= machine_.disk_budget;
  }

  [[nodiscard]] Plan counted(Plan plan) const {
    plan.disk_bytes = problem_.other_disk_bytes;
    for (int rank = 0; rank < (plan.slots > 0 ? plan.ranks : 1); ++rank) {
      const MemoryUse usage = count_(plan, rank);
      plan.device_bytes = greater(plan.device_bytes, usage.device);
      plan.host_bytes += usage.host;
      plan.disk_bytes += usage.disk;
    }
    return plan;
  }

  const Problem& problem_;
  const Settings& settings_;
  const GivenSizes& given_;
  const Machine& machine_;
  MemoryCounter count_;
  std::optional<Plan> best_;
  double best_seconds_ = INFINITY;
  Index least_device_ = kNever, least_disk_ = kNever;
};

}  // namespace

Plan make_plan(const Problem& problem, const Settings& settings, const Machine& machine,
               MemoryCounter count) {
  if (problem.other_disk_bytes > machine.disk_budget)
    machine.refuse_disk(settings.scratch, problem.other_disk_bytes);
  const std::vector<Method> methods = methods_for(problem, settings, machine);
  Plan preferred = choose_sizes(problem, settings, machine, methods.front(), std::nullopt);
  // With no bulge reflectors to apply, a wider band may save the reduction more than it costs the chase.
  if (machine.tensor_cores && problem.most_vectors == 0 && !problem.only_factors()) {
    const Plan wide = choose_sizes(problem, settings, machine, methods.front(), Halvings{.band = -1});
    if (forecast(wide, machine).total() < forecast(preferred, machine).total()) preferred = wide;
  }
  preferred.device_bytes = count(preferred, 0).device;
  preferred.disk_bytes = problem.other_disk_bytes;
  if (preferred.device_bytes <= machine.device_budget) return preferred;
  return Search(problem, settings, machine, count).run(methods);
}

Plan with_hand_off(const Plan& own, VendorSolver& vendor, const Machine& machine, MemoryCounter count) {
  Plan plan = own;
  plan.slab_width = own.problem.most_vectors;  // All are certified before any is delivered.
  plan.vendor_bytes = vendor.work_bytes(plan.vendor_problem());
  if (!plan.hands_off()) return own;
  plan.device_bytes = count(plan, 0).device;
  return plan.device_bytes <= machine.device_budget ? plan : own;
}

}  // namespace eig::impl
