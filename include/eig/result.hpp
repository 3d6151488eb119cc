// What a solve returns, and what a plan foresees.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "eig/error.hpp"
#include "eig/options.hpp"

namespace eig {

/// The figures of the full check. docs/accuracy.md gives their formulas and limits.
struct Accuracy {
  double residual = 0;
  double orthogonality = 0;
  double worst_pair = 0;
  double worst_overlap = 0;
  bool ok = false;
};

struct StageTime {
  std::string name;
  double seconds = 0;
};

class EIGMG_EXPORT Result {
 public:
  /// The selected eigenvalues, ascending. In single precision each is exactly a float.
  [[nodiscard]] std::vector<double> values() const;
  /// The place of the first of them in the whole spectrum.
  [[nodiscard]] Index first_index() const noexcept;

  /// What ran; never `automatic`.
  [[nodiscard]] Backend backend() const noexcept;
  [[nodiscard]] Reduction reduction() const noexcept;
  [[nodiscard]] int ranks() const noexcept;
  /// Whether cuSOLVER found the eigenpairs, as it may for a small problem on one GPU. The reduction then
  /// counts as one-stage. An explicit Options::reduction() rules this out.
  [[nodiscard]] bool handed_off() const noexcept;

  /// Wall time of the call, less the full check.
  [[nodiscard]] double seconds() const noexcept;
  /// In order of first use. The full check is the stage "check".
  [[nodiscard]] std::vector<StageTime> stages() const;
  /// Present if the full check ran.
  [[nodiscard]] std::optional<Accuracy> accuracy() const noexcept;
  /// In a generalized problem, an estimate of the condition number of B, scaled to a unit diagonal. The
  /// eigenvalues may lose about that factor in accuracy.
  [[nodiscard]] std::optional<double> metric_condition() const noexcept;

  /// The largest of any rank.
  [[nodiscard]] Index peak_device_bytes() const noexcept;
  /// Beside the caller's own arrays.
  [[nodiscard]] Index peak_host_bytes() const noexcept;
  [[nodiscard]] Index disk_bytes() const noexcept;
  /// The payload of every collective, summed over the ranks.
  [[nodiscard]] Index communicated_bytes() const noexcept;

  /// Not part of the interface.
  struct Details;
  explicit Result(const Details& details);

 private:
  std::shared_ptr<const Details> details_;
};

/// What a solve would take, given the memory that is free now. Each member foresees that of Result.
class EIGMG_EXPORT Estimate {
 public:
  [[nodiscard]] Backend backend() const noexcept;
  [[nodiscard]] Reduction reduction() const noexcept;
  [[nodiscard]] int ranks() const noexcept;
  [[nodiscard]] bool handed_off() const noexcept;

  /// From a model of typical hardware, not from a measurement of this machine.
  [[nodiscard]] double seconds() const noexcept;
  [[nodiscard]] std::vector<StageTime> stages() const;
  /// What the full check adds to seconds(), whether the solve runs it or Solver::check() does afterwards.
  [[nodiscard]] double check_seconds() const noexcept;

  [[nodiscard]] Index peak_device_bytes() const noexcept;
  [[nodiscard]] Index peak_host_bytes() const noexcept;
  [[nodiscard]] Index disk_bytes() const noexcept;
  /// Of the large messages alone.
  [[nodiscard]] Index communicated_bytes() const noexcept;

  /// Not part of the interface.
  explicit Estimate(const Result::Details& details);

 private:
  std::shared_ptr<const Result::Details> details_;
};

}  // namespace eig
