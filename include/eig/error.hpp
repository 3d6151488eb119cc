// The one exception type that the library throws.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "eig/export.h"

namespace eig {

using Index = std::int64_t;

class Result;

/// Later releases may add codes.
enum class ErrorCode {
  invalid_argument = 1,  ///< An argument, an option or a file's content is wrong.
  not_finite,            ///< The triangle that is read holds a NaN or an infinity.
  overflow,              ///< An eigenvalue is too large for the matrix's type.
  no_device,             ///< There are fewer usable GPUs than were asked for.
  device_memory,
  host_memory,
  no_convergence,
  check_failed,  ///< The certificate or the full check refused the result.
  device_fault,
  communication,
  io,
  internal,   ///< The library has a defect.
  cancelled,  ///< The progress callback returned false.
  disk_space,
  not_positive_definite,  ///< B is not positive definite, or is singular to working precision.
};

class EIGMG_EXPORT Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message);

  [[nodiscard]] ErrorCode code() const noexcept;

  /// Returns whether a solve in place had begun to replace A or B with its results.
  [[nodiscard]] bool input_overwritten() const noexcept;

  /// For device_memory, host_memory and disk_space, these return the bytes in question; otherwise 0.
  [[nodiscard]] Index bytes_needed() const noexcept;
  [[nodiscard]] Index bytes_available() const noexcept;

  /// For not_positive_definite, returns the order of the first leading minor that is not positive, or the
  /// order of B if all are positive and B is still singular to working precision. Otherwise it returns 0.
  [[nodiscard]] Index leading_minor() const noexcept;
  /// If B was refused as singular to working precision, returns its estimated condition number; otherwise 0.
  [[nodiscard]] double metric_condition() const noexcept;

  /// A place in a matrix, counted from 0.
  struct Entry {
    Index row, column;
  };
  /// For not_finite, returns the place of a NaN or an infinity.
  [[nodiscard]] std::optional<Entry> entry() const noexcept;

  /// For check_failed, returns the times and figures of the solve that was refused; otherwise null.
  [[nodiscard]] const Result* refused() const noexcept;

  /// The members below are not part of the interface.
  struct Details;
  Error(const Details& details, const std::string& message, std::shared_ptr<const Result> refused = nullptr);
  [[nodiscard]] const Details& details() const noexcept { return *details_; }
  [[nodiscard]] const std::shared_ptr<const Result>& shared_refused() const noexcept { return refused_; }

 private:
  std::shared_ptr<const Details> details_;
  std::shared_ptr<const Result> refused_;
};

}  // namespace eig
