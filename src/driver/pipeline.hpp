// The solve, as every rank runs it.
#pragma once

#include "driver/crew.hpp"
#include "driver/meter.hpp"
#include "driver/plan.hpp"
#include "storage/source.hpp"

namespace eig::impl {

// What one rank has found so far.
struct Findings {
  std::vector<double> values;  // The whole spectrum.
  Range selected;
  bool delivering = false;
  StageClock clock;
  Meter meter;
};

// `sink` is null without eigenvectors.
template <class T>
void run_pipeline(Crew::Member& member, Arena& arena, const Plan& plan, const Options::Details& options,
                  Source<T>& source, Sink<T>* sink, Findings& findings);

}  // namespace eig::impl
