#include "dist/communicator.hpp"

namespace eig::impl {

namespace {

using Clock = std::chrono::steady_clock;

// The host is at most this many collectives ahead of a device on which they wait.
constexpr std::size_t kMostQueued = 16;

std::string describe(const Collective& c) {
  const auto numbered = [&](const auto&... what) {
    return concatenate("collective ", c.number, " (", what..., ')');
  };
  switch (c.kind) {
    case Collective::Kind::barrier:
      return c.number == 0 ? "the start of the run" : numbered("a barrier with ", c.count, " bytes");
    case Collective::Kind::broadcast:
      return numbered("a broadcast of ", c.count, " bytes from rank ", c.root);
    case Collective::Kind::sum_of_floats:
      return numbered("an all-reduce of ", c.count, " floats");
    case Collective::Kind::sum_of_doubles:
      return numbered("an all-reduce of ", c.count, " doubles");
    case Collective::Kind::end_of_run:
      break;
  }
  return concatenate("the end of its work, after ", c.number, " collectives");
}

template <class... Parts>
[[noreturn]] void fail_out_of_step(const Parts&... parts) {
  fail(ErrorCode::internal, "internal error: the ranks are out of step: ", parts...);
}

}  // namespace

void fail_with_the_others() { fail(ErrorCode::communication, "stopped because another rank failed"); }

Communicator::Communicator(Device& device, HostGroup& group, const Placement& placement)
    : device_(device),
      group_(group),
      size_(placement.size()),
      checked_(placement.checked_seed.has_value()),
      limit_(placement.time_limit) {}

void Communicator::begin_run() {
  communicated_ = 0;
  queued_.clear();
  previous_step_ = {};
  latest_ = {};
  latest_time_ = Clock::now();
}

void Communicator::end_run() {
  group_.report_return(latest_.number);
  for (const LaneTraits& each : kLaneTable) device_.queue(each.lane).synchronize();
  watch();
  latest_ = {.kind = Collective::Kind::end_of_run, .number = latest_.number};
  compare_with_others(latest_);
}

void Communicator::watch() {
  if (group_.failure()) fail_with_the_others();
  poll_transport();
  if (const Index returned = group_.earliest_return(); returned < latest_.number) {
    fail_out_of_step("rank ", rank(), " reached ", describe(latest_), ", but another rank returned after ",
                     returned, " collectives");
  }
  // Another rank may stay in its caller's code for any time, so a barrier alone has no limit.
  const bool is_late = Clock::now() - latest_time_ > limit_;
  if (is_late && (checked_ || (!queued_.empty() && device_.queue().is_pending(queued_.back()))))
    require_timely();
}

void Communicator::require_timely(std::chrono::milliseconds shorter) const {
  const std::chrono::milliseconds limit = std::min(limit_, shorter);
  if (Clock::now() - latest_time_ <= limit) return;
  fail(ErrorCode::communication, "rank ", rank(), " passed the time limit of ",
       std::chrono::duration<double>(limit).count(), " s since it reached ", describe(latest_), ": ",
       likely_cause());
}

std::string Communicator::likely_cause() const {
  return "another rank has stopped or a link is broken. eigmg selftest tests the links, and time-limit sets "
         "the "
         "limit";
}

void Communicator::leave(Queue& queue) {
  queued_.push_back(queue.record());
  if (queued_.size() <= kMostQueued) return;
  if (waits_on_device()) queue.synchronize(queued_.front());
  queued_.pop_front();
}

void Communicator::begin(Collective collective, bool compare) {
  expect(device_.bound_here(), "a communicator is used by its own rank's thread");
  expect(collective.root >= 0 && collective.root < size(), "a broadcast's root is a rank");
  collective.number = latest_.number + 1;
  latest_ = collective;
  latest_time_ = Clock::now();
  watch();
  if (compare) compare_with_others(collective);
}

std::vector<std::byte> Communicator::exchange(std::span<const std::byte> mine) {
  return group_.gather(rank(), mine, [this] { watch(); });
}

std::vector<std::byte> Communicator::gather_bytes(std::span<const std::byte> mine) {
  begin({.kind = Collective::Kind::barrier, .count = std::ssize(mine)}, true);
  return mine.empty() ? std::vector<std::byte>() : exchange(mine);
}

void Communicator::compare_with_others(const Collective& mine) {
  const std::vector<std::byte> all = exchange(std::as_bytes(std::span(&mine, 1)));
  for (std::size_t other = 0; other < all.size() / sizeof(Collective); ++other) {
    Collective theirs;
    std::memcpy(&theirs, all.data() + other * sizeof theirs, sizeof theirs);
    if (theirs != mine) {
      fail_out_of_step("rank ", rank(), " is at ", describe(mine), ", but rank ", other, " is at ",
                       describe(theirs));
    }
  }
}

}  // namespace eig::impl
