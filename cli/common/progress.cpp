#include "common/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "common/report.hpp"

#include "common/launch.hpp"

namespace eig::program {

namespace {

constexpr double kBarDelay = 0.5, kBarInterval = 0.1;
// In a long job the lines of a log grow further apart.
constexpr double kLogInterval = 30, kLogShareOfElapsed = 0.1;
// Before this, the time so far says little about the rest.
constexpr double kLeastFraction = 0.02;
constexpr std::size_t kBarWidth = 24, kUsualColumns = 80;
constexpr const char* kEraseLine = "\r\033[K";

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

}  // namespace

ProgressDisplay::ProgressDisplay() {
  const char* kind = std::getenv("TERM");
  terminal_ = isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

double ProgressDisplay::wait_after(double elapsed) const {
  if (interval_) return *interval_;
  if (terminal_) return elapsed == 0 ? kBarDelay : kBarInterval;
  return std::max(kLogInterval, kLogShareOfElapsed * elapsed);
}

void ProgressDisplay::show(std::string_view task, std::string_view stage, double fraction) {
  if (fraction >= 1 || !is_first_process()) return clear();
  if (task_ != task) {
    clear();
    task_ = task;
    start_ = Clock::now();
    due_ = wait_after(0);
  }
  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  if (elapsed < due_) return;
  due_ = elapsed + wait_after(elapsed);

  const int percent = static_cast<int>(100 * fraction);
  const std::string what = printable(fmt::format("{}{}", task, stage));
  std::string times = clock_time(elapsed) + " so far";
  if (fraction >= kLeastFraction)
    times += ", about " + clock_time(elapsed * (1 - fraction) / fraction) + " left";

  std::string line = fmt::format("progress: {}%, {}: {}\n", percent, times, what);
  if (terminal_) {
    const std::string done(static_cast<std::size_t>(fraction * kBarWidth), '#');
    // A line that wraps could not be drawn over.
    line = kEraseLine + fmt::format("[{:.<{}}] {:2}%  {}  {}", done, kBarWidth, percent, times, what)
                            .substr(0, terminal_columns() - 1);
    drawn_ = true;
  }
  std::fputs(line.c_str(), stderr);
}

void ProgressDisplay::clear() {
  if (drawn_) std::fputs(kEraseLine, stderr);
  drawn_ = false;
  task_.reset();
}

ProgressDisplay& progress_display() {
  static ProgressDisplay display;
  return display;
}

std::string clock_time(double seconds) {
  const long long whole = std::llround(seconds), minutes = whole / 60;
  return minutes < 60 ? fmt::format("{}:{:02}", minutes, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", minutes / 60, minutes % 60, whole % 60);
}

}  // namespace eig::program
