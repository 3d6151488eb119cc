// What a solve returns, and what a plan estimates.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "eig/error.hpp"
#include "eig/options.hpp"

namespace eig {

/// The figures of the full check. docs/reference/accuracy.md gives their formulas and limits.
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
  /// Returns the selected eigenvalues, ascending. In single precision each is exactly a float.
  [[nodiscard]] std::vector<double> values() const;
  /// Returns the index of the first selected eigenvalue in the whole ascending spectrum.
  [[nodiscard]] Index first_index() const noexcept;
  /// These return the eigenvalue on each side of the selection, unless the spectrum ends there.
  [[nodiscard]] std::optional<double> value_below() const noexcept;
  [[nodiscard]] std::optional<double> value_above() const noexcept;
  /// Returns whether the selection takes only part of a degenerate level. Which part is then arbitrary.
  [[nodiscard]] bool splits_level() const noexcept;

  /// These return what the solve ran with, which is never `automatic`.
  [[nodiscard]] Backend backend() const noexcept;
  [[nodiscard]] Reduction reduction() const noexcept;
  [[nodiscard]] int ranks() const noexcept;
  /// Returns whether cuSOLVER found the eigenpairs, as it may for a small problem on one GPU. The reduction
  /// then counts as one-stage. An explicit Options::reduction() rules this out.
  [[nodiscard]] bool handed_off() const noexcept;
  /// How many of the eigenvectors came from inverse iteration on the band. The others came from the tree and
  /// the reflectors.
  [[nodiscard]] Index iterated_vectors() const noexcept;
  /// Returns the share of the estimated work that a checkpoint has saved this call. It is 0 for a fresh
  /// start.
  [[nodiscard]] double resumed_from() const noexcept;

  /// Returns the wall time of the call, less the full check.
  [[nodiscard]] double seconds() const noexcept;
  /// Returns the time of each stage, in order of first use. The full check is the stage "check".
  [[nodiscard]] std::vector<StageTime> stages() const;
  /// Returns the figures of the full check, if it ran.
  [[nodiscard]] std::optional<Accuracy> accuracy() const noexcept;
  /// In a generalized problem, returns an estimate of the condition number of B, scaled to a unit diagonal.
  /// The eigenvalues may lose about that factor in accuracy.
  [[nodiscard]] std::optional<double> metric_condition() const noexcept;
  /// Returns how many directions of B fell below the metric threshold.
  [[nodiscard]] Index dropped() const noexcept;

  /// Returns the most device memory that any one rank took.
  [[nodiscard]] Index peak_device_bytes() const noexcept;
  /// Returns the most host memory that the solve took, beside the caller's own arrays.
  [[nodiscard]] Index peak_host_bytes() const noexcept;
  [[nodiscard]] Index disk_bytes() const noexcept;
  /// Returns the payload of every collective, summed over the ranks.
  [[nodiscard]] Index communicated_bytes() const noexcept;

  /// The members below are not part of the interface.
  struct Details;
  explicit Result(const Details& details);
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  std::shared_ptr<const Details> details_;
};

/// What a solve would take, given the memory that is free now. Each member estimates its namesake in Result.
class EIGMG_EXPORT Estimate {
 public:
  [[nodiscard]] Backend backend() const noexcept;
  [[nodiscard]] Reduction reduction() const noexcept;
  [[nodiscard]] int ranks() const noexcept;
  [[nodiscard]] bool handed_off() const noexcept;

  /// The times come from a model of typical hardware, not from a measurement of this machine.
  [[nodiscard]] double seconds() const noexcept;
  [[nodiscard]] std::vector<StageTime> stages() const;
  /// Returns what the full check adds to seconds(), whether the solve or Solver::check() runs it.
  [[nodiscard]] double check_seconds() const noexcept;

  [[nodiscard]] Index peak_device_bytes() const noexcept;
  [[nodiscard]] Index peak_host_bytes() const noexcept;
  [[nodiscard]] Index disk_bytes() const noexcept;
  /// The estimate counts only the large messages between ranks.
  [[nodiscard]] Index communicated_bytes() const noexcept;

  /// This constructor is not part of the interface.
  explicit Estimate(const Result::Details& details);

 private:
  std::shared_ptr<const Result::Details> details_;
};

}  // namespace eig
