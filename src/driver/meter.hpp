// Tells the caller how far a call has come, and lets it cancel.
#pragma once

#include "driver/crew.hpp"
#include "driver/stage_clock.hpp"

namespace eig::impl {

// Each rank has one. Unless some rank has a progress callback, it does nothing.
class Meter {
 public:
  Meter() = default;
  // Stages weigh as in `forecast`, and nothing if they are not there.
  Meter(const Options::Details& options, const Crew::Member& member, std::vector<StageTime> forecast);

  // Collective. The rank's checkpoints now count within `stage`, of which the part `share` is about to run.
  void enter(Rank& rank, const char* stage, double share = 1);

  // On the calling thread, once the call has succeeded.
  void finish() const;

 private:
  void checkpoint(Rank& rank, double done);
  void tell(Rank& rank, double done);

  const std::function<bool(const Progress&)>* callback_ = nullptr;  // On a process's first rank.
  bool is_on_ = false;
  std::vector<StageTime> forecast_;
  std::vector<std::string_view> entered_;
  const char* stage_ = "";
  double before_ = 0, span_ = 0, fraction_ = 0;  // Of the whole call.
  Stopwatch since_told_;
  Event previous_step_;
};

}  // namespace eig::impl
