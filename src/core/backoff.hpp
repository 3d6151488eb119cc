// The pauses of a loop that polls: it spins at first, and sleeps briefly from then on.
#pragma once

#include <chrono>
#include <thread>

namespace eig::impl {

class Backoff {
 public:
  explicit Backoff(std::chrono::milliseconds spin_time) : naps_from_(Clock::now() + spin_time) {}

  [[nodiscard]] bool is_napping() const { return Clock::now() >= naps_from_; }
  void pause() const { is_napping() ? std::this_thread::sleep_for(kNapTime) : std::this_thread::yield(); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kNapTime{50};

  Clock::time_point naps_from_;
};

}  // namespace eig::impl
