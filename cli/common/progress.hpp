// Progress on standard error: a bar on a terminal, and a plain line now and then in a log.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace eig::program {

class ProgressDisplay {
 public:
  ProgressDisplay();

  // Replaces the default time between reports.
  void set_interval(double seconds) { interval_ = seconds; }
  // A task ends at fraction 1, or when another is named. A short one shows nothing.
  void show(std::string_view task, std::string_view stage, double fraction);
  // Ends the task, and takes its bar off the screen.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double wait_after(double elapsed) const;

  bool terminal_;
  bool drawn_ = false;
  std::optional<double> interval_;
  std::optional<std::string> task_;
  Clock::time_point start_;
  double due_ = 0;  // When the next report is due, in seconds from the start.
};

// Returns the process's only display, as it has only one standard error.
ProgressDisplay& progress_display();

// Returns text such as "0:07", "12:30" or "1:02:03".
std::string clock_time(double seconds);

}  // namespace eig::program
