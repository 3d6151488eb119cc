// The solve, as every rank runs it.
#pragma once

#include "driver/crew.hpp"
#include "driver/meter.hpp"
#include "driver/plan.hpp"
#include "generalized/factor_writer.hpp"
#include "storage/source.hpp"

namespace eig::impl {

// What one rank has found so far.
struct Findings {
  std::vector<double> values;  // The whole spectrum.
  Range selected;
  std::optional<double> metric_condition;
  bool handed_off = false, delivering = false, writing_factor = false;
  StageClock clock;
  Meter meter;
};

// One rank's access to the caller's matrices, and to the vendor's solver. What the plan lacks is null.
template <class T>
struct Ports {
  HermitianSource<T> a;
  const HermitianSource<T>* b;
  Sink<T>* u;
  const FactorArray<T>* factor;
  VendorSolver* vendor;
};

template <class T>
void run_pipeline(Crew::Member& member, Arena& arena, const Plan& plan, const Options::Details& options,
                  const Ports<T>& ports, Findings& findings);

}  // namespace eig::impl
