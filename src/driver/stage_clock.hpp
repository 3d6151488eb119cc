// Times one rank's stages, marks them for profilers, and names the stage in which a device failed.
#pragma once

#include <chrono>
#include <functional>

#include "backend/queue.hpp"
#include "eig/result.hpp"

namespace eig::impl {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

class StageClock {
 public:
  // Runs `work` and waits for what it has enqueued. A stage that runs again adds to its time.
  void time(Queue& queue, const char* name, const std::function<void()>& work);

  // Keeps the longer time of each stage.
  void merge(const StageClock& other);

  [[nodiscard]] const std::vector<StageTime>& stages() const { return stages_; }

 private:
  double& seconds(const std::string& name);

  std::vector<StageTime> stages_;
};

}  // namespace eig::impl
