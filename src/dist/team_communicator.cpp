#include "dist/team_communicator.hpp"

namespace eig::impl {

namespace {

using Clock = std::chrono::steady_clock;

std::string describe(const Collective& c) {
  const auto numbered = [&](const auto&... what) {
    return concatenate("collective ", c.number, " (", what..., ')');
  };
  switch (c.kind) {
    case Collective::Kind::meeting:
      return c.number == 0 ? "the start of the run" : numbered("a meeting with ", c.count, " bytes");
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

TeamCommunicator::TeamCommunicator(Device& device, Venue& venue, TimeLimit limit)
    : Communicator(device.rank(), venue.ranks()), device_(device), venue_(venue), limit_(limit) {}

void TeamCommunicator::begin_run() {
  reset_count();
  latest_ = {};
  latest_time_ = Clock::now();
}

void TeamCommunicator::end_run() {
  venue_.report_return(latest_.number);
  device_.queue().synchronize();
  device_.transfer_queue().synchronize();
  device_.return_queue().synchronize();
  watch();
  latest_ = {.kind = Collective::Kind::end_of_run, .number = latest_.number};
  compare_with_others(latest_);
}

void TeamCommunicator::watch() {
  if (venue_.failure()) fail_with_the_others();
  poll_transport();
  if (const Index returned = venue_.earliest_return(); returned < latest_.number) {
    fail_out_of_step("rank ", rank(), " reached ", describe(latest_), ", but another rank returned after ",
                     returned, " collectives");
  }
  if (limit_ && Clock::now() - latest_time_ > *limit_) {
    fail(ErrorCode::communication, "rank ", rank(), " passed the time limit of ", limit_->count(),
         " ms since it reached ", describe(latest_));
  }
}

void TeamCommunicator::begin(Collective collective, bool compare) {
  expect(device_.bound_here(), "a communicator is used by its own rank's thread");
  collective.number = latest_.number + 1;
  latest_ = collective;
  if (limit_) latest_time_ = Clock::now();
  watch();
  if (compare) compare_with_others(collective);
}

void TeamCommunicator::begin(const Queue& queue, Collective collective, bool compare) {
  expect(&queue == &device_.queue() || &queue == &device_.return_queue(),
         "a collective runs in its rank's main queue or return queue");
  expect(collective.root >= 0 && collective.root < size(), "a broadcast's root is a rank");
  begin(collective, compare);
}

std::vector<std::byte> TeamCommunicator::exchange(std::span<const std::byte> mine) {
  return venue_.gather(rank(), mine, [this] { watch(); });
}

std::vector<std::byte> TeamCommunicator::gather_bytes(std::span<const std::byte> mine) {
  begin({.kind = Collective::Kind::meeting, .count = std::ssize(mine)}, true);
  return mine.empty() ? std::vector<std::byte>() : exchange(mine);
}

void TeamCommunicator::compare_with_others(const Collective& mine) {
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
