// Runs the work of CPU queues as late, and in as awkward an order, as their waits allow.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include "device/device.hpp"

namespace eig::impl {

// Each queue has a lane. There are no threads here: whoever awaits a point runs the work that it depends on,
// in any rank's lane. Every member may be called from any thread.
class Scheduler {
 public:
  static constexpr int kLanesPerRank = kLaneTable.size();

  // The point after the first `position` steps of a lane.
  struct Point {
    int lane = 0;
    Index position = 0;
  };

  Scheduler(int ranks, std::uint64_t seed);

  void add_task(int lane, std::function<void()> task);
  void add_wait(int lane, Point point);
  Point end_of(int lane);

  // Returns once the point has passed. If a task or `watch` throws, so does this; the lanes of that rank then
  // run nothing, and throw the same at whoever needs them, until they are abandoned.
  void await(int rank, Point point, const std::function<void()>& watch);

  // Drops the lane's work, and returns once none of it is running.
  void abandon(int lane);

 private:
  struct Step {
    std::function<void()> task;  // If empty, the step is to wait for `after`.
    Point after;
  };
  struct Backlog {
    std::deque<Step> steps;  // A running step stays at the front.
    Index finished = 0;
    bool running = false;
    std::exception_ptr failure;
  };
  using Lock = std::unique_lock<std::mutex>;

  Backlog& lane_at(int lane) { return lanes_[static_cast<std::size_t>(lane)]; }
  bool has_passed(Point point);
  void advance(Lock& lock, int lane);
  void halt(Lock& lock, int rank, const std::exception_ptr& failure);
  std::uint64_t draw(int rank);

  std::mutex mutex_;
  std::condition_variable step_ended_;
  std::vector<Backlog> lanes_;
  std::uint64_t seed_;
  std::vector<Index> draws_;  // The number of random draws of each rank.
};

}  // namespace eig::impl
