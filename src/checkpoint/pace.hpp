// When to save. Without a given interval, saving gets a share of the time.
#pragma once

#include <optional>

#include "core/views.hpp"

namespace eig::impl {

// All times are seconds since the solve began.
class Pace {
 public:
  // The promise is a tenth, and a save may take longer than expected.
  static constexpr double kShare = 1.0 / 16, kLeastInterval = 1;

  explicit Pace(std::optional<double> interval) : interval_(interval) {}

  // Returns whether the disk's speed must be tried before is_due() can say yes.
  [[nodiscard]] bool wants_trial(double now) const {
    return !interval_ && timed_bytes_ == 0 && now >= kLeastInterval;
  }
  [[nodiscard]] bool is_due(double now, Index bytes) const {
    return now - last_save_ >= interval_.value_or(kLeastInterval) && allows(now, bytes);
  }
  // Returns whether there is time to write so many bytes.
  [[nodiscard]] bool allows(double now, Index bytes) const {
    if (interval_) return true;
    return timed_bytes_ > 0 && spent_ + timed_seconds_ * share_of(bytes, timed_bytes_) <= kShare * now;
  }

  void add_time(double seconds) { spent_ += seconds; }
  // Notes writes that have reached the disk. Large ones weigh most in its speed.
  void add_timed(Index bytes, double seconds) {
    timed_bytes_ += bytes;
    timed_seconds_ += seconds;
    add_time(seconds);
  }
  void note_save(double now) { last_save_ = now; }

 private:
  std::optional<double> interval_;
  double last_save_ = 0, spent_ = 0, timed_seconds_ = 0;
  Index timed_bytes_ = 0;
};

}  // namespace eig::impl
