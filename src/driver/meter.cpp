#include "driver/meter.hpp"

#include <algorithm>

#include "storage/callbacks.hpp"

namespace eig::impl {

namespace {
constexpr double kSecondsBetweenCalls = 0.2;
// 1 is kept for success.
constexpr double kNearlyDone = 0.999;
}  // namespace

Meter::Meter(const Options::Details& options, const Crew::Member& member, std::vector<StageTime> forecast)
    : callback_(options.progress && member.local == 0 ? &options.progress : nullptr),
      is_on_(member.machine.is_watched),
      forecast_(std::move(forecast)) {}

void Meter::enter(Rank& rank, const char* stage, double share) {
  if (!is_on_) return;
  double own = 0, all = std::numeric_limits<double>::min();
  for (const StageTime& foreseen : forecast_) {
    all += foreseen.seconds;
    if (foreseen.name == stage) own += foreseen.seconds;
  }
  stage_ = stage;
  before_ += std::exchange(span_, share * own / all);
  rank.report = [this, &rank](double done) { checkpoint(rank, done); };
  if (std::find(entered_.begin(), entered_.end(), stage) != entered_.end()) return checkpoint(rank, 0);
  entered_.emplace_back(stage);
  tell(rank, 0);
}

// The host stays within a step of the device, or it would have enqueued the whole stage before a call is due.
void Meter::checkpoint(Rank& rank, double done) {
  rank.queue.synchronize(std::exchange(previous_step_, rank.queue.record()));
  const int due = since_told_.seconds() >= kSecondsBetweenCalls ? 1 : 0;
  if (rank.communicator.all_gather(std::vector{due}).front() == 1) tell(rank, done);
}

void Meter::tell(Rank& rank, double done) {
  fraction_ = std::max(fraction_, std::min(before_ + span_ * std::min(done, 1.0), kNearlyDone));
  between_collectives(rank, [&] {
    if (!callback_) return;
    rank.on_caller([&] {
      if (!(*callback_)(Progress({stage_, fraction_})))
        fail(ErrorCode::cancelled, "cancelled in the stage \"", stage_, '"');
    });
  });
  since_told_ = {};
}

void Meter::finish() const {
  if (callback_) (*callback_)(Progress({stage_, 1}));
}

}  // namespace eig::impl
