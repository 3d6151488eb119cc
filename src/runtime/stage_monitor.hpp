// Times one rank's stages, marks them for profilers, tells the caller how far the call has come, and names
// the stage in which a device failed.
#pragma once

#include "core/stage.hpp"
#include "core/stopwatch.hpp"
#include "dist/rank.hpp"

struct eig::Progress::Details {
  impl::Stage stage;
  double fraction;
};

namespace eig::impl {

class StageMonitor {
 public:
  using Callback = std::function<bool(const Progress&)>;

  // All ranks call this if any process has a callback. Stages then weigh as in `forecast`. A process's first
  // rank calls `callback`, unless that is empty.
  void watch(const Rank& rank, const Callback& callback, StageTimes forecast);

  // All ranks call this together. It runs `work`, which is the part `share` of the stage, and waits for the
  // queue of `awaited`. A stage that runs again adds to its time.
  void run(Rank& rank, Stage stage, const std::function<void()>& work, double share = 1,
           Lane awaited = Lane::main);
  // This only times, and is not collective. What is timed within `work` counts for its own stage alone.
  void time(Queue& queue, Stage stage, const std::function<void()>& work);

  // Notes that a checkpoint has saved the part `share` of a stage. The progress covers only what is left.
  void skip(Stage stage, double share);
  // Returns the part of the whole `forecast` that has been skipped.
  [[nodiscard]] double skipped_share(const StageTimes& forecast) const;

  // If this is set and returns true, it takes over the caller's wish to cancel.
  std::function<bool()> defers_stop;

  // Tells the caller, on its own thread, that the call has succeeded.
  void finish() const;

  [[nodiscard]] const StageTimes& times() const { return times_; }

 private:
  void enter(Rank& rank, Stage stage, double share);
  void step(Rank& rank, double done);
  void tell(Rank& rank, double done);

  StageTimes times_;
  StageTimes skipped_;                  // These are shares of each stage.
  std::optional<StageTimes> forecast_;  // It is present while any process watches.
  const Callback* callback_ = nullptr;
  std::vector<Stage> entered_;
  Stage stage_ = Stage::load;
  double before_ = 0, span_ = 0, fraction_ = 0;  // These are shares of the whole call.
  Stopwatch since_told_;
};

}  // namespace eig::impl
