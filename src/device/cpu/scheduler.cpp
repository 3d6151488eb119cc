#include "device/cpu/scheduler.hpp"

#include <array>
#include <chrono>

#include "core/random.hpp"

namespace eig::impl {

namespace {

// Each wait draws one of these as the chance that a step goes to another lane of the rank, needed or not.
// With 0 a read comes before the write that it should have waited for; with 1 a write comes before the read.
constexpr std::array<double, 4> kDetourChances{0, 0, 0.5, 1};
// A wait for a task that another thread is running calls its watch this often.
constexpr std::chrono::milliseconds kWatchPeriod{10};

}  // namespace

Scheduler::Scheduler(int ranks, std::uint64_t seed)
    : lanes_(static_cast<std::size_t>(ranks) * kLanesPerRank),
      seed_(seed),
      draws_(static_cast<std::size_t>(ranks)) {}

void Scheduler::add_task(int lane, std::function<void()> task) {
  const Lock lock(mutex_);
  lane_at(lane).steps.push_back({std::move(task), {}});
}

void Scheduler::add_wait(int lane, Point point) {
  const Lock lock(mutex_);
  lane_at(lane).steps.push_back({nullptr, point});
}

Scheduler::Point Scheduler::end_of(int lane) {
  const Lock lock(mutex_);
  return {lane, lane_at(lane).finished + std::ssize(lane_at(lane).steps)};
}

void Scheduler::await(int rank, Point point, const std::function<void()>& watch) {
  Lock lock(mutex_);
  const double detour_chance = kDetourChances[draw(rank) % kDetourChances.size()];
  try {
    while (!has_passed(point)) {
      const auto next_to = [&](int step) {
        return rank * kLanesPerRank + (point.lane + step) % kLanesPerRank;
      };
      const int step = 1 + static_cast<int>(draw(rank) % 2);
      const int other = next_to(lane_at(next_to(step)).steps.empty() ? kLanesPerRank - step : step);
      const bool detour = !lane_at(other).steps.empty() && uniform(draw(rank)) < detour_chance;
      advance(lock, detour ? other : point.lane);
      lock.unlock();
      if (watch) watch();
      lock.lock();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    halt(lock, rank, std::current_exception());
    throw;
  }
}

void Scheduler::abandon(int lane) {
  Lock lock(mutex_);
  Backlog& dropped = lane_at(lane);
  step_ended_.wait(lock, [&] { return !dropped.running; });
  dropped.finished += std::ssize(dropped.steps);
  dropped.steps.clear();
  dropped.failure = nullptr;
}

bool Scheduler::has_passed(Point point) { return lane_at(point.lane).finished >= point.position; }

// Takes the lane's next step, or the one that it is waiting for. A point is recorded before anything can wait
// for it, so the chain has an end.
void Scheduler::advance(Lock& lock, int lane) {
  Backlog* next = &lane_at(lane);
  while (!next->failure && !next->steps.front().task && !has_passed(next->steps.front().after)) {
    next = &lane_at(next->steps.front().after.lane);
  }
  if (next->failure) std::rethrow_exception(next->failure);
  if (next->running) {
    step_ended_.wait_for(lock, kWatchPeriod);
    return;
  }
  if (const std::function<void()>& task = next->steps.front().task) {
    std::exception_ptr failure;
    next->running = true;
    lock.unlock();
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    next->running = false;
    step_ended_.notify_all();
    if (failure) std::rethrow_exception(next->failure = failure);
  }
  next->steps.pop_front();
  ++next->finished;
}

// The waiter is about to unwind, and may free host memory that its tasks refer to.
void Scheduler::halt(Lock& lock, int rank, const std::exception_ptr& failure) {
  for (int lane = rank * kLanesPerRank; lane < (rank + 1) * kLanesPerRank; ++lane) {
    Backlog& halted = lane_at(lane);
    if (!halted.failure) halted.failure = failure;
    step_ended_.wait(lock, [&] { return !halted.running; });
  }
}

std::uint64_t Scheduler::draw(int rank) {
  return random_bits(seed_, draws_[static_cast<std::size_t>(rank)]++, rank);
}

}  // namespace eig::impl
