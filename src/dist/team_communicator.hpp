// What both communicators share: host meetings, keeping in step, and noticing that a run must stop.
#pragma once

#include <chrono>
#include <optional>

#include "backend/device.hpp"
#include "dist/communicator.hpp"
#include "dist/venue.hpp"

namespace eig::impl {

// Set in checked mode alone.
using TimeLimit = std::optional<std::chrono::milliseconds>;

// One call of a communicator. All ranks must give the same.
struct Collective {
  enum class Kind : std::int32_t { meeting, broadcast, sum_of_floats, sum_of_doubles, end_of_run };

  template <class R>
  static constexpr Kind kSumOf = std::is_same_v<R, float> ? Kind::sum_of_floats : Kind::sum_of_doubles;

  Kind kind = Kind::meeting;
  std::int32_t root = 0;
  Index count = 0;
  Index number = 0;  // From 1 in each run.

  bool operator==(const Collective&) const = default;
};

// A rank's thread calls begin_run(), then the collectives, then end_run(); or abort() once any has thrown.
class TeamCommunicator : public Communicator {
 public:
  TeamCommunicator(Device& device, Venue& venue, TimeLimit limit);

  virtual void begin_run();
  // Returns once the queues of all ranks are empty.
  void end_run();
  // Releases any queued collective that waits for another rank.
  virtual void abort() noexcept {}

  // Throws if waiting any longer is in vain.
  void watch();

 protected:
  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] bool checked() const { return limit_.has_value(); }

  // Begins a collective. With `compare` the ranks meet, and fail unless they have all begun the same one.
  void begin(Collective collective, bool compare);
  // The same for one that runs in a queue.
  void begin(const Queue& queue, Collective collective, bool compare);
  // A further meeting within a collective.
  std::vector<std::byte> exchange(std::span<const std::byte> mine = {});

  // Throws if the means of transport has failed.
  virtual void poll_transport() {}

  std::vector<std::byte> gather_bytes(std::span<const std::byte> mine) final;

 private:
  void compare_with_others(const Collective& mine);

  Device& device_;
  Venue& venue_;
  TimeLimit limit_;
  Collective latest_;
  std::chrono::steady_clock::time_point latest_time_;
};

// What a rank throws when it stops for another's sake. The team throws the first failure instead.
[[noreturn]] void fail_with_the_others();

}  // namespace eig::impl
