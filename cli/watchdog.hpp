// Ends the program if a step hangs where the library cannot notice, such as inside MPI or the driver.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace eig::cli {

class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  // `give_up` runs on another thread, with the name of the step, and must end the process.
  Watchdog(Clock::duration for_step, Clock::duration for_all, std::function<void(const std::string&)> give_up)
      : for_step_(for_step),
        end_(Clock::now() + for_all),
        deadline_(end_),
        thread_([this, give_up = std::move(give_up)](const std::stop_token& stop) {
          std::unique_lock lock(mutex_);
          while (!stop.stop_requested()) {
            if (Clock::now() >= deadline_) give_up(step_);
            const Clock::time_point awaited = deadline_;
            changed_.wait_until(lock, stop, awaited, [&] { return deadline_ != awaited; });
          }
        }) {}

  void begin(std::string step) {
    const std::lock_guard lock(mutex_);
    step_ = std::move(step);
    deadline_ = std::min(Clock::now() + for_step_, end_);
    changed_.notify_all();
  }

 private:
  Clock::duration for_step_;
  Clock::time_point end_, deadline_;
  std::string step_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::jthread thread_;
};

}  // namespace eig::cli
