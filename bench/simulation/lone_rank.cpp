#include "simulation/lone_rank.hpp"

#include "plan/traffic.hpp"

namespace eig::bench {

using namespace impl;

namespace {

constexpr Index kEnds = 2, kLeads = 4096;

std::int64_t in_nanoseconds(double seconds) { return std::llround(seconds * 1e9); }

}  // namespace

SimulatedLinks::SimulatedLinks(Device& device, HostGroup& group, const Placement& placement, Index link_speed)
    : Communicator(device, group, placement),
      link_speed_(link_speed),
      memory_(device.allocate((kEnds + kLeads) * kBytes<std::int64_t>)),
      times_{reinterpret_cast<std::int64_t*>(memory_.get()), kEnds + kLeads} {}

void SimulatedLinks::adopt(Habits habits) {
  habits_ = std::move(habits);
  broadcasts_ = 0;
  device().queue().upload(std::vector<std::int64_t>(kEnds + kLeads), times_);
}

Wait SimulatedLinks::next_wait(Index broadcast_bytes, Index summed_bytes) {
  const Traffic one{{}, static_cast<double>(broadcast_bytes), static_cast<double>(summed_bytes), 1};
  const Index number = collectives_++;
  return {in_nanoseconds(one.seconds(size(), link_speed_)), &times_[number % kEnds],
          &times_[(number + 1) % kEnds]};
}

void SimulatedLinks::broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) {
  turn_ = std::exchange(root_, root) == root ? turn_ + 1 : 0;
  Wait wait = next_wait(data.size, 0);
  wait.is_root = root == rank();
  if (habits_.extra_work) wait.lead = &times_[kEnds + turn_ % kLeads];
  if (wait.is_root || habits_.noise == 0) data = {};
  habits_.is_single ? queue.run<StandIn<float>>(wait, kCollectiveBlocks, data.as<float>(), habits_.noise)
                    : queue.run<StandIn<double>>(wait, kCollectiveBlocks, data.as<double>(), habits_.noise);
  const double extra = habits_.extra_work ? habits_.extra_work(broadcasts_++) : 0;
  if (extra > 0) device().queue().run<StandIn<float>>(Wait{in_nanoseconds(extra)}, 1);
}

template <class R>
void SimulatedLinks::sum_of(Queue& queue, Vector<R> data) {
  queue.run<StandIn<R>>(next_wait(0, data.size * kBytes<R>), kCollectiveBlocks,
                        data.first(habits_.noise > 0 ? data.size : 0), habits_.keeps_terms ? 0.0F : 1.0F);
}

void SimulatedLinks::sum(Queue& queue, Vector<float> data) { sum_of(queue, data); }
void SimulatedLinks::sum(Queue& queue, Vector<double> data) { sum_of(queue, data); }

Placement LoneRank::place(const PlacementRequest& request) {
  Placement placement = ThreadGroup::place(request);
  if (placement.size() > 1)
    fail(ErrorCode::invalid_argument, "--simulate-ranks runs on one device, but ", placement.size(),
         " ranks were asked for");
  const RankLocation own = placement.ranks.front();
  placement.ranks.assign(static_cast<std::size_t>(ranks_), own);
  for (int rank = 0; rank < ranks_; ++rank) {
    RankLocation& where = host_view(placement.ranks)[rank];
    where.process = where.host = rank == ranks_ / 2 ? process() : rank + 1;
  }
  return placement;
}

Communicators LoneRank::connect(const Placement& placement, const Devices& devices) {
  Communicators one;
  one.push_back(std::make_unique<SimulatedLinks>(*devices.front(), *this, placement, link_speed_));
  return one;
}

}  // namespace eig::bench
