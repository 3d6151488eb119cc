#include "driver/crew.hpp"

#include "backend/host.hpp"

namespace eig::impl {

namespace {

// A rank's ring. On a GPU a slot must be large enough to keep all copy threads busy.
constexpr Index kGpuRingBytes = Index{128} << 20, kCpuRingBytes = Index{2} << 20;

}  // namespace

Index Crew::reserve_host(const Options::Details& options, Index other_bytes, Index matrix_bytes,
                         Index column_bytes) {
  const int ranks = team_.local_ranks();
  Index held = 0;
  for (const auto& ring : rings_) held += ring->bytes();
  const Index free = free_host_bytes() + held, budget = lesser(options.host_memory.value_or(free), free);

  const Index least_ring = matrix_bytes > 0 ? Staging::least_bytes(column_bytes) : 0;
  if (other_bytes + ranks * least_ring > budget) {
    fail_for_memory(ErrorCode::host_memory, "on the host", other_bytes + ranks * least_ring, budget);
  }
  if (other_bytes + held > budget) rings_.clear();
  set_aside_ = other_bytes;

  const Index wanted = lesser(on_gpu() ? kGpuRingBytes : kCpuRingBytes, matrix_bytes);
  const Index allowed = (budget - other_bytes) / ranks / Staging::least_bytes(1) * Staging::least_bytes(1);
  const Index ring_bytes = greater(lesser(wanted, allowed), least_ring);
  const int threads = on_gpu() ? static_cast<int>(greater(usable_cores() / ranks, 1)) : 1;
  for (int r = static_cast<int>(rings_.size()); r < ranks && matrix_bytes > 0; ++r) {
    rings_.push_back(std::make_unique<Staging>(team_.device(r), ring_bytes, threads));
  }
  Index total = other_bytes;
  for (const auto& ring : rings_) {
    ring->reserve(ring_bytes);
    total += ring->bytes();
  }
  return total;
}

void Crew::run(const Options::Details& options, const std::function<void(Member&)>& body) {
  std::vector<std::optional<Arena>> arenas(size());
  team_.run([&](Rank& rank) {
    std::size_t local = 0;
    int sharers = 0;
    for (int r = 0; r < team_.local_ranks(); ++r) {
      if (&team_.device(r) == &rank.device) local = static_cast<std::size_t>(r);
      if (team_.device(r).traits().ordinal == rank.device.traits().ordinal) ++sharers;
    }
    const auto allocate = [&](Index bytes) -> Arena& {
      return arenas[local].emplace(rank.device, bytes, options.checked_seed.has_value());
    };
    Member member{rank, local, survey(rank, options, sharers, set_aside_),
                  local < rings_.size() ? rings_[local].get() : nullptr, allocate};
    body(member);
  });
}

}  // namespace eig::impl
