// What lies behind a Result and an Estimate.
#pragma once

#include "core/stage.hpp"
#include "eig/result.hpp"

struct eig::Result::Details {
  std::vector<double> spectrum;  // All eigenvalues, whether they are selected or not.
  std::vector<double> values;
  Index first_index = 0;
  bool splits_level = false;
  Backend backend = Backend::cpu;
  Reduction reduction = Reduction::one_stage;
  int ranks = 1;
  bool handed_off = false;
  Index iterated_vectors = 0;
  double resumed_from = 0;
  double seconds = 0;
  double check_seconds = 0;  // Only an estimate has this.
  impl::StageTimes stages;
  std::optional<Accuracy> accuracy;
  std::optional<double> metric_condition;
  Index dropped = 0;
  // A call on B alone gives these.
  std::vector<double> metric_diagonal;
  bool passes_threshold = false;
  Index peak_device_bytes = 0, peak_host_bytes = 0, disk_bytes = 0, communicated_bytes = 0;
};
