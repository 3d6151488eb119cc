#include "runtime/memory_budget.hpp"

#include "backtransform/bulge_kernels.hpp"
#include "host/memory_limits.hpp"
#include "host/workers.hpp"

namespace eig::impl {

namespace {

// A card keeps this much free, for the kernels that CUDA loads on first use.
constexpr Index kDeviceReserve = Index{512} << 20;
// The host keeps this much free, for page tables, the libraries' buffers and the rest of the caller's
// program.
constexpr Index kHostReserve = Index{2} << 30;
// A rank's ring has this size. On a GPU a slot must be large enough to keep all copy threads busy.
constexpr Index kGpuRingBytes = Index{128} << 20, kCpuRingBytes = Index{2} << 20;
// The rings leave most of a tight budget to the backing stores.
constexpr Index kRingsInBudget = 8;
// A rank's smallest plan takes less than this many columns of the matrix, unless its sizes are given.
constexpr Index kColumnsInLeastPlan = 512;

// Returns what every rank can count on.
Machine least_of_ranks(Rank& rank, Machine all) {
  for (const Machine& other : rank.communicator.all_gather(std::vector{all})) {
    all.sharers = std::max(all.sharers, other.sharers);
    all.hosts = std::max(all.hosts, other.hosts);
    all.cores = std::min(all.cores, other.cores);
    all.multiprocessors = std::min(all.multiprocessors, other.multiprocessors);
    all.is_watched = all.is_watched || other.is_watched;
    all.fast_fp64 = all.fast_fp64 && other.fast_fp64;
    all.tensor_cores = all.tensor_cores && other.tensor_cores;
    all.can_emulate_fp64 = all.can_emulate_fp64 && other.can_emulate_fp64;
    if (other.arithmetic != all.arithmetic) all.arithmetic = 0;
    if (other.device_budget <= all.device_budget) {
      all.budget_is_host = other.budget_is_host;
      all.address_space = other.address_space;
      all.host_share = other.host_share;
    }
    all.scratch_error = std::max(all.scratch_error, other.scratch_error);
    all.device_budget = lesser(all.device_budget, other.device_budget);
    all.host_allowance = lesser(all.host_allowance, other.host_allowance);
    all.disk_budget = lesser(all.disk_budget, other.disk_budget);
  }
  return all;
}

}  // namespace

MemoryBudget::MemoryBudget(Context& context, const Settings& settings)
    : context_(context),
      settings_(settings),
      ranks_on_host_(context.placement().ranks_on_host(context.device(0).rank())),
      processes_on_host_(ranks_on_host_ / context.local_ranks()) {}

Index MemoryBudget::ring_bytes_held() const {
  Index held = 0;
  for (const RankResources& own : context_.resources()) held += own.ring ? own.ring->bytes() : 0;
  return held;
}

void MemoryBudget::measure(const std::vector<Matrix<std::byte>>& outputs) {
  Index reused = ring_bytes_held();
  for (const RankResources& own : context_.resources())
    reused += context_.on_gpu() ? 0 : own.memory.kept_bytes();
  address_space_ = claim_address_space(context_.local_ranks(), !context_.on_gpu(), reused);

  const Index free = free_host_bytes_under("/") + context_.group().sum_on_host(ring_bytes_held());
  Index own = 0;
  for (const Matrix<std::byte>& output : outputs) {
    const Index bytes = output.rows * output.columns;
    own += bytes > free / 64 ? untouched_bytes(output) : bytes;
  }
  const Index untouched = context_.group().sum_on_host(own);
  if (untouched > free) {
    fail_for_memory(ErrorCode::host_memory, "on the host for the array of eigenvectors", untouched, free,
                    "solve in place, or have them passed to a callback");
  }
  free_ = free - untouched;
}

std::optional<Machine> MemoryBudget::kept_machine() const {
  if (!context_.last_survey || context_.group().processes() > 1 || context_.placement().checked_seed)
    return std::nullopt;
  Machine machine = context_.last_survey->machine;
  machine.device_budget = settings_.device_memory.value_or(CachedMemory::kMostBytes);
  for (const RankResources& own : context_.resources())
    machine.device_budget = lesser(machine.device_budget, own.memory.kept_bytes());
  if (machine.device_budget == 0 || machine.address_space || mapping_limits().any_is_finite())
    return std::nullopt;
  if (!settings_.scratch.empty()) ScratchDirectory{settings_.scratch};  // It refuses one that is unusable.
  machine.host_allowance = machine.disk_budget = 0;
  machine.link_speed = settings_.link_speed;
  machine.is_watched = settings_.progress != nullptr;
  return machine;
}

void MemoryBudget::use_kept(const Machine& machine) {
  kept_ = machine;
  free_ = context_.last_survey.value().free_host;
}

Index MemoryBudget::host_budget() const {
  const Index budget = lesser(settings_.host_memory.value_or(free_), free_);
  return address_space_ ? lesser(budget, address_space_->spare() * processes_on_host_) : budget;
}

void MemoryBudget::divide(const HostNeeds& needs) {
  const Index budget = host_budget(), least_ring = PinnedRing::least_bytes(needs.column_bytes);
  const Index least = needs.fixed + ranks_on_host_ * least_ring;
  if (address_space_ && least > address_space_->spare() * processes_on_host_) {
    const Index plans = context_.on_gpu() ? 0 : ranks_on_host_ * kColumnsInLeastPlan * needs.column_bytes;
    address_space_->refuse((least + plans) / processes_on_host_);
  }
  if (least > budget) fail_for_memory(ErrorCode::host_memory, "on the host", least, budget);

  // A ring that an earlier call left is kept, unless the budget forbids it.
  const Index wanted = greater(lesser(context_.on_gpu() ? kGpuRingBytes : kCpuRingBytes, needs.matrix_bytes),
                               ring_bytes_held() / context_.local_ranks());
  const Index allowed = (budget - needs.fixed) / ranks_on_host_ / kRingsInBudget,
              unit = PinnedRing::least_bytes(1);
  fixed_ = needs.fixed;
  ring_ = greater(lesser(wanted, allowed) / unit * unit, least_ring);
  has_rings_ = needs.needs_ring || ring_bytes_held() > 0;
  spare_ = budget - fixed_ - ranks_on_host_ * ring_;
}

Index MemoryBudget::host_bytes(bool uses_disk) const {
  const int ranks = context_.placement().size();
  return fixed_ * ranks / ranks_on_host_ + (has_rings_ || uses_disk ? ranks * ring_ : 0);
}

// Returns what this rank has.
Machine MemoryBudget::survey(const Rank& rank) const {
  const int sharers = context_.placement().ranks_on_device(rank.index);
  const Index kept = context_.resources()[rank.local].memory.kept_bytes();
  const DeviceTraits& traits = rank.device.traits();
  // Devices whose memory the host counts as its own, the host tier and a scratch directory in memory draw on
  // this, in that order.
  Index unclaimed = greater(free_ - lesser(kHostReserve, free_ / 8) - fixed_ - ranks_on_host_ * ring_, 0);
  Index free = unclaimed;
  if (traits.is_gpu) {
    free = rank.device.free_bytes();
    if (traits.is_integrated) free = lesser(free, unclaimed * sharers / ranks_on_host_);
    free -= lesser(kDeviceReserve, free / 4);
  }
  Machine all{
      .ranks = rank.count,
      .sharers = sharers,
      .hosts = static_cast<int>(ceil_div(rank.count, ranks_on_host_)),
      .cores = usable_cores(),
      .multiprocessors = traits.multiprocessors,
      .is_gpu = traits.is_gpu,
      .fast_fp64 = traits.fast_fp64,
      .tensor_cores = traits.fp64_tensor_cores && traits.shared_bytes > TensorShape::kSharedBytes,
      .can_emulate_fp64 = traits.can_emulate_fp64,
      // The CPU's kernels follow its instruction set, which may differ from host to host.
      .arithmetic = traits.is_gpu || ranks_on_host_ == rank.count ? std::hash<std::string>()(traits.name) : 0,
      .is_checked = context_.placement().checked_seed.has_value(),
      .link_speed = settings_.link_speed,
      .device_budget = lesser(settings_.device_memory.value_or(free + kept), free / sharers + kept),
      .is_watched = settings_.progress != nullptr};
  // A scratch directory takes no address space, so a limit on that bounds only the other two.
  Index mappable = std::numeric_limits<Index>::max();
  if (const std::optional<AddressSpace>& space = address_space_) {
    all.host_share = fixed_ / ranks_on_host_ + ring_;
    mappable = greater(space->spare() / space->ranks - all.host_share, 0);
  }
  if (!traits.is_gpu) {
    if (mappable < all.device_budget) all.address_space = address_space_;
    all.device_budget = lesser(all.device_budget, mappable);
    mappable -= all.device_budget;
  }
  if (!traits.is_gpu || traits.is_integrated || traits.is_numa_node)
    unclaimed = greater(unclaimed - ranks_on_host_ * greater(all.device_budget - kept, 0), 0);
  all.host_allowance = lesser(lesser(spare_, unclaimed) / ranks_on_host_, mappable);
  unclaimed -= ranks_on_host_ * all.host_allowance;
  const ScratchDirectory scratch(settings_.scratch);
  all.disk_budget = scratch.is_in_memory() ? lesser(scratch.free_bytes(), unclaimed) : scratch.free_bytes();
  if (all.disk_budget == 0) all.scratch_error = scratch.error();

  all.budget_is_host = !all.is_gpu && settings_.device_memory != all.device_budget;
  return all;
}

void MemoryBudget::run(const std::function<void(Rank&, const Machine&)>& body) {
  context_.run([&](Rank& rank) {
    std::optional<Workers> fewer;
    if (address_space_ && address_space_->threads < Workers::count()) fewer.emplace(address_space_->threads);
    const Machine machine = kept_ ? *kept_ : least_of_ranks(rank, survey(rank));
    if (rank.local == 0) context_.last_survey = {machine, free_};
    body(rank, machine);
  });
}

DeviceMemory& MemoryBudget::allocate(const Rank& rank, const Machine& machine, Index bytes, bool uses_disk) {
  RankResources& own = context_.resources()[rank.local];
  if (own.ring && own.ring->bytes() != ring_) own.ring.reset();
  if (!own.ring && (uses_disk || has_rings_)) {
    int threads = context_.on_gpu() ? std::max(usable_cores() / ranks_on_host_, 1) : 1;
    if (address_space_) threads = std::min(threads, address_space_->threads);
    own.ring = std::make_unique<PinnedRing>(rank.device, ring_, threads);
  }
  const Placement& placement = context_.placement();
  return own.memory.open(rank.device, bytes, machine.device_budget,
                         CachedMemory::kMostBytes / placement.ranks_on_device(rank.index),
                         placement.checked_seed.has_value());
}

}  // namespace eig::impl
