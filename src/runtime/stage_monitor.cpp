#include "runtime/stage_monitor.hpp"

#include <algorithm>

#include "device/cuda/trace.hpp"

namespace eig::impl {

namespace {
constexpr double kSecondsBetweenCalls = 0.2;
// A fraction of 1 is kept for success.
constexpr double kNearlyDone = 0.999;
}  // namespace

void StageMonitor::watch(const Rank& rank, const Callback& callback, StageTimes forecast) {
  forecast_ = std::move(forecast);
  if (callback && rank.local == 0) callback_ = &callback;
}

void StageMonitor::run(Rank& rank, Stage stage, const std::function<void()>& work, double share,
                       Lane awaited) {
  // Entering may wait for the stage's previous piece, so it counts in the time.
  time(rank.device.queue(awaited), stage, [&] {
    enter(rank, stage, share);
    work();
  });
}

void StageMonitor::time(Queue& queue, Stage stage, const std::function<void()>& work) {
  const TraceRange range(name_of(stage));
  const Stopwatch watch;
  const double before = times_.total();
  try {
    work();
    queue.synchronize();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::device_fault) throw;
    fail(error.code(), "device fault in the stage \"", name_of(stage), "\": ", error.what());
  }
  const double nested = times_.total() - before;
  times_[stage] += watch.seconds() - nested;
}

void StageMonitor::skip(Stage stage, double share) {
  const double before = skipped_[stage];
  skipped_[stage] = std::min(before + share, 1.0);
  if (forecast_ && before < 1) (*forecast_)[stage] *= (1 - skipped_[stage]) / (1 - before);
}

double StageMonitor::skipped_share(const StageTimes& forecast) const {
  StageTimes shares = skipped_;
  double seconds = 0;
  for (const auto& [stage, whole] : forecast) seconds += shares[stage] * whole;
  return seconds > 0 ? seconds / forecast.total() : 0;
}

void StageMonitor::enter(Rank& rank, Stage stage, double share) {
  if (!forecast_) return;
  stage_ = stage;
  const double all = std::max(forecast_->total(), std::numeric_limits<double>::min());
  before_ += std::exchange(span_, share * (*forecast_)[stage] / all);
  rank.on_progress = [this, &rank](double done) { step(rank, done); };
  if (std::ranges::count(entered_, stage) > 0) return step(rank, 0);
  entered_.push_back(stage);
  tell(rank, 0);
}

// The host stays within a step of the device, or it would have enqueued the whole stage before a call is due.
void StageMonitor::step(Rank& rank, double done) {
  rank.communicator.keep_pace(rank.queue);
  const int due = since_told_.seconds() >= kSecondsBetweenCalls ? 1 : 0;
  if (rank.communicator.all_gather(std::vector{due}).front() == 1) tell(rank, done);
}

void StageMonitor::tell(Rank& rank, double done) {
  fraction_ = std::max(fraction_, std::min(before_ + span_ * std::min(done, 1.0), kNearlyDone));
  rank.between_collectives([&] {
    if (callback_ == nullptr) return;
    rank.on_caller([&] {
      if (!(*callback_)(Progress({stage_, fraction_})) && !(defers_stop && defers_stop()))
        fail(ErrorCode::cancelled, "cancelled in the stage \"", name_of(stage_), '"');
    });
  });
  since_told_ = {};
}

void StageMonitor::finish() const {
  if (callback_ != nullptr) (*callback_)(Progress({stage_, 1}));
}

}  // namespace eig::impl
