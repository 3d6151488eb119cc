#include "driver/crew.hpp"

#include "backend/cpu/workers.hpp"
#include "backend/host.hpp"
#include "backend/memory_limits.hpp"

namespace eig::impl {

namespace {

// A rank's ring. On a GPU a slot must be large enough to keep all copy threads busy.
constexpr Index kGpuRingBytes = Index{128} << 20, kCpuRingBytes = Index{2} << 20;
// The rings leave most of a tight budget to the host tier.
constexpr Index kRingsInBudget = 8;
// A rank's smallest plan takes less than this many columns of the matrix, unless its sizes are given.
constexpr Index kColumnsInLeastPlan = 512;

}  // namespace

Index Crew::ring_bytes_held() const {
  Index held = 0;
  for (const auto& ring : rings_) held += ring ? ring->bytes() : 0;
  return held;
}

Index Crew::free_host(const Matrix<std::byte>& output) {
  Index reused = ring_bytes_held();
  for (const KeptArena& arena : arenas_) reused += on_gpu() ? 0 : arena.bytes();
  address_space_ = claim_address_space(team_.local_ranks(), !on_gpu(), reused);

  const Index free = free_host_bytes_under("/") + sum_on_host(ring_bytes_held());
  const Index bytes = output.rows * output.columns;
  const Index untouched = sum_on_host(bytes > free / 64 ? untouched_bytes(output) : bytes);
  if (untouched > free) {
    fail_for_memory(ErrorCode::host_memory, "on the host for the array of eigenvectors", untouched, free,
                    "solve in place, or have them passed to a callback");
  }
  return free - untouched;
}

Index Crew::host_budget(const Options::Details& options, Index free) const {
  const Index budget = lesser(options.host_memory.value_or(free), free);
  return address_space_ ? lesser(budget, address_space_->spare() * team_.neighbours().on_host) : budget;
}

void Crew::share_host(const Options::Details& options, Index free, const HostNeeds& needs) {
  const int processes = team_.neighbours().on_host, ranks = team_.local_ranks() * processes;
  const Index budget = host_budget(options, free);
  const Index least_ring = Staging::least_bytes(needs.column_bytes), least = needs.fixed + ranks * least_ring;
  if (address_space_ && least > address_space_->spare() * processes) {
    const Index plans = on_gpu() ? 0 : ranks * kColumnsInLeastPlan * needs.column_bytes;
    address_space_->refuse((least + plans) / processes);
  }
  if (least > budget) fail_for_memory(ErrorCode::host_memory, "on the host", least, budget);

  // A ring that an earlier call left is kept, unless the budget forbids it.
  const Index wanted = greater(lesser(on_gpu() ? kGpuRingBytes : kCpuRingBytes, needs.matrix_bytes),
                               ring_bytes_held() / team_.local_ranks());
  const Index allowed = (budget - needs.fixed) / ranks / kRingsInBudget, unit = Staging::least_bytes(1);
  const Index ring = greater(lesser(wanted, allowed) / unit * unit, least_ring);
  host_ = {.ranks = ranks,
           .free = free,
           .fixed = needs.fixed,
           .ring = ring,
           .has_rings = needs.is_staged || ring_bytes_held() > 0,
           .spare = budget - needs.fixed - ranks * ring,
           .address_space = address_space_};
}

Staging* Crew::open_ring(std::size_t local, bool wanted) {
  std::unique_ptr<Staging>& ring = rings_[local];
  if (ring && ring->bytes() != host_.ring) ring.reset();
  if (!ring && (wanted || host_.has_rings)) {
    int threads = on_gpu() ? static_cast<int>(greater(usable_cores() / host_.ranks, 1)) : 1;
    if (address_space_) threads = std::min(threads, address_space_->threads);
    ring = std::make_unique<Staging>(team_.device(static_cast<int>(local)), host_.ring, threads);
  }
  return ring.get();
}

Index Crew::host_bytes(bool uses_disk, int all_ranks) const {
  return host_.fixed * all_ranks / host_.ranks + (host_.has_rings || uses_disk ? all_ranks * host_.ring : 0);
}

std::optional<Machine> Crew::kept_machine(const Options::Details& options) const {
  Machine machine = surveyed_;
  machine.device_budget = options.device_memory.value_or(KeptArena::kMostBytes);
  for (const KeptArena& arena : arenas_) machine.device_budget = lesser(machine.device_budget, arena.bytes());
  if (machine.device_budget == 0 || options.processes || options.checked_seed) return std::nullopt;
  if (address_space_ || mapping_limits().any_is_finite()) return std::nullopt;
  if (!options.scratch.empty()) ScratchDirectory{options.scratch};  // It refuses one that is unusable.
  machine.host_allowance = machine.disk_budget = 0;
  machine.link_speed = options.link_speed;
  machine.is_watched = options.progress != nullptr;
  return machine;
}

VendorSolver* Crew::vendor() {
  if (!vendor_) vendor_ = open_vendor_solver(team_.device(0));
  return vendor_->get();
}

void Crew::run(const Options::Details& options, const std::optional<Machine>& kept,
               const std::function<void(Member&)>& body) {
  std::vector<std::optional<Spill>> spills(size());
  const auto on_rank = [&](Rank& rank) {
    std::size_t local = 0;
    int sharers = 0;
    for (int r = 0; r < team_.local_ranks(); ++r) {
      if (&team_.device(r) == &rank.device) local = static_cast<std::size_t>(r);
      if (team_.device(r).traits().ordinal == rank.device.traits().ordinal) ++sharers;
    }
    sharers *= team_.neighbours().on_device;
    std::optional<Workers> fewer;
    if (address_space_ && address_space_->threads < Workers::count()) fewer.emplace(address_space_->threads);
    KeptArena& arena = arenas_[local];
    Member member{rank, local, kept ? *kept : survey(rank, options, sharers, host_, arena.bytes())};
    if (local == 0) surveyed_ = member.machine;
    member.allocate = [&](Index bytes, bool uses_disk) -> Arena& {
      member.staging = open_ring(local, uses_disk);
      return arena.open(rank.device, bytes, member.machine.device_budget, KeptArena::kMostBytes / sharers,
                        options.checked_seed.has_value());
    };
    member.spill = &spills[local].emplace(member.machine.host_allowance);
    body(member);
  };
  try {
    team_.run(on_rank);
  } catch (...) {
    for (KeptArena& arena : arenas_) arena.release();
    throw;
  }
  for (KeptArena& arena : arenas_) arena.close();
}

}  // namespace eig::impl
