// The processes that share a solve.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "eig/error.hpp"

namespace eig {

/// Either this process alone, or those of an MPI communicator; see eig/mpi.hpp. Copies refer to the same
/// group. One thread uses a group, and the solvers on it, at a time.
class EIGMG_EXPORT Processes {
 public:
  /// Makes a group of this process alone.
  Processes();

  /// Loads libeigmg_mpi, starts MPI, and returns all processes of the job. It serves a program that has no
  /// MPI of its own. MPI ends with the last copy of the result and the last solver on it.
  static Processes join_job();

  [[nodiscard]] int rank() const noexcept;
  [[nodiscard]] int size() const noexcept;

  /// Runs `work` in every process, and throws in all if it throws in any. Calls may nest.
  void run_collectively(const std::function<void()>& work) const;

  // All processes make the next three calls together, within run_collectively().

  /// Returns how many of the processes run on this machine.
  [[nodiscard]] int count_on_host() const;
  /// Returns the root's bytes in every process.
  [[nodiscard]] std::string share(std::string bytes, int root = 0) const;
  /// Refuses lines that are not the same in all processes, and quotes the first that differs.
  void require_same(const std::string& lines) const;

  /// The members below are not part of the interface.
  class Transport;
  struct Details;
  explicit Processes(std::unique_ptr<Transport> transport);
  explicit Processes(const Details& details);
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  std::shared_ptr<const Details> details_;
};

}  // namespace eig
