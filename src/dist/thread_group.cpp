#include "dist/thread_group.hpp"

#include <cstring>
#include <thread>

#include "dist/nccl_communicator.hpp"
#include "dist/thread_communicator.hpp"

namespace eig::impl {

namespace {

// A rank that has a core to itself spins for this long at a barrier before it sleeps.
constexpr std::chrono::microseconds kBarrierSpinTime{100};
// A sleeping rank wakes this often to call its watch.
constexpr std::chrono::milliseconds kWatchPeriod{10};

}  // namespace

std::shared_ptr<HostGroup> make_thread_group() { return std::make_shared<ThreadGroup>(); }

void ThreadGroup::require_reachable(const std::string& name, bool is_block_cyclic, bool /*is_output*/) const {
  if (!is_block_cyclic) return;
  fail(ErrorCode::invalid_argument, name,
       " is block-cyclic, which needs a solver from mpi_solver or eigmg_mpi_create");
}

Placement ThreadGroup::place(const PlacementRequest& request) {
  Placement placement{.ranks = {}, .checked_seed = request.checked_seed, .time_limit = request.time_limit};
  for (const int ordinal : choose_gpus(request)) {
    placement.ranks.push_back({.ordinal = ordinal});
    std::memcpy(placement.ranks.back().card.data(), &ordinal, sizeof ordinal);
  }
  if (placement.ranks.empty()) placement.ranks.resize(static_cast<std::size_t>(request.ranks.value_or(1)));
  placement.uses_nccl = placement.size() > 1 && placement.has_distinct_gpus() &&
                        request.transport != TransportChoice::copies &&
                        (request.transport == TransportChoice::nccl || has_nccl());
  return placement;
}

Communicators ThreadGroup::connect(const Placement& placement, const Devices& devices) {
  if (placement.uses_nccl) return make_nccl_communicators(load_nccl(), devices, *this, placement);
  return make_thread_communicators(devices, *this, placement);
}

void ThreadGroup::run(const Placement& placement, const std::function<void()>& run_local_ranks) {
  contributions_.assign(placement.ranks.size(), {});
  spins_ = placement.size() <= usable_cores();
  arrivals_ = 0;
  earliest_return_ = kNoneReturned;
  failed_ = false;
  run_local_ranks();
  if (failed_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

std::vector<std::byte> ThreadGroup::gather(int rank, std::span<const std::byte> mine,
                                           const std::function<void()>& watch) {
  Contribution& own = host_view(contributions_)[rank];
  const std::size_t side = own.barriers % 2, complete = ++own.barriers * contributions_.size();
  own.bytes[side].assign(mine.begin(), mine.end());
  if (++arrivals_ == complete) {
    { const std::lock_guard no_rank_is_between_test_and_sleep(mutex_); }
    changed_.notify_all();
  } else {
    await_arrivals(complete, watch);
  }
  std::vector<std::byte> all;
  all.reserve(mine.size() * contributions_.size());
  for (const Contribution& other : contributions_) {
    expect(other.bytes[side].size() == mine.size(), "all ranks bring equally many bytes to an all-gather");
    all.insert(all.end(), other.bytes[side].begin(), other.bytes[side].end());
  }
  return all;
}

void ThreadGroup::await_arrivals(std::size_t complete, const std::function<void()>& watch) {
  if (spins_) {
    const auto end = std::chrono::steady_clock::now() + kBarrierSpinTime;
    while (arrivals_ < complete && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  }
  while (arrivals_ < complete) {
    watch();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kWatchPeriod, [&] { return arrivals_ >= complete || failed_; });
  }
}

void ThreadGroup::report_failure(std::exception_ptr failure) noexcept {
  const std::lock_guard lock(mutex_);
  if (failed_) return;
  failure_ = std::move(failure);
  failed_ = true;
  changed_.notify_all();
}

void ThreadGroup::report_return(Index collectives) {
  const std::lock_guard lock(mutex_);
  earliest_return_ = lesser(earliest_return_, collectives);
}

}  // namespace eig::impl
