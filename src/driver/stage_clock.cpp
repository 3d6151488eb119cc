#include "driver/stage_clock.hpp"

#include <algorithm>

#include "backend/cuda/trace.hpp"

namespace eig::impl {

void StageClock::time(Queue& queue, const char* name, const std::function<void()>& work) {
  const TraceRange range(name);
  const Stopwatch watch;
  try {
    work();
    queue.synchronize();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::device_fault) throw;
    fail(error.code(), "device fault in the stage \"", name, "\": ", error.what());
  }
  seconds(name) += watch.seconds();
}

void StageClock::merge(const StageClock& other) {
  for (const StageTime& stage : other.stages_)
    seconds(stage.name) = std::max(seconds(stage.name), stage.seconds);
}

double& StageClock::seconds(const std::string& name) {
  for (StageTime& stage : stages_) {
    if (stage.name == name) return stage.seconds;
  }
  return stages_.emplace_back(StageTime{name, 0}).seconds;
}

}  // namespace eig::impl
