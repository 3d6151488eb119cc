// libeigmg: eigenvalues and eigenvectors of dense real symmetric and complex Hermitian matrices.
// Matrices are column-major. Indices start at 0, and index ranges exclude their end.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "eig/error.hpp"
#include "eig/export.h"
#include "eig/matrix.hpp"
#include "eig/options.hpp"
#include "eig/processes.hpp"
#include "eig/result.hpp"

namespace eig {

/// What one rank found when it received a test pattern.
struct LinkTest {
  int rank;
  double bytes_per_second;
  Index wrong;  ///< The numbers of the pattern that arrived changed.
};

/// A solver keeps its devices and communicators from one solve to the next. One thread uses it at a time.
/// Every failure is an Error, except that a callback's exception reaches the caller as it was thrown. The
/// solver stays usable afterwards, unless a device fault has ended the process's CUDA context.
class EIGMG_EXPORT Solver {
 public:
  explicit Solver(const Options& options = {});
  /// Makes a solver with one rank in each process. This call and all of the solver's calls are collective.
  Solver(const Options& options, const Processes& processes);
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// Replaces the options. Devices and communicators are kept if the new options name the same ones.
  void configure(const Options& options);

  /// Returns the selected eigenvalues of `a`, and writes their eigenvectors to `u`, which may be A's array.
  template <Scalar T>
  Result solve(const Input<T>& a, const Output<T>& u);

  /// Returns the selected eigenvalues, and computes no eigenvectors.
  template <Scalar T>
  Result solve(const Input<T>& a) {
    return solve(a, Output<T>());
  }

  /// Factors B, under the metric threshold, for any number of solves with Input::with_metric(). Under MPI
  /// the result serves the solvers of the same processes.
  template <Scalar T>
  FactoredMetric<T> factor(const Input<T>& b);

  /// Writes B's Cholesky factor to `array`, as Output::with_factor() does. No metric threshold applies. The
  /// result has no eigenvalues.
  template <Scalar T>
  Result cholesky(const Input<T>& b, const Output<T>& array);

  /// Runs the full check on eigenpairs from any solver. `u` has a.size() rows and values.size() columns, and
  /// its triangle is ignored. Wrong eigenpairs are reported in the result, not thrown.
  template <Scalar T>
  Accuracy check(const Input<T>& a, std::span<const double> values, const Input<T>& u);

  /// Estimates the time and memory of solve(a, u), or throws the error with which that would refuse. It takes
  /// none of that memory, reads no array and calls no callback.
  template <Scalar T>
  Estimate plan(const Input<T>& a, const Output<T>& u);

  /// Estimates a solve of order n whose matrix comes from a callback, and whose eigenvectors go to one.
  template <Scalar T>
  Estimate plan(Index n, bool vectors = true) {
    return plan(
        Input<T>::callback(n, [](const Block<T>&) {}),
        vectors ? Output<T>::callback([](const Block<const T>&, std::span<const double>) {}) : Output<T>());
  }

  /// Returns the number of ranks, over all processes.
  [[nodiscard]] int ranks() const;
  /// Returns what carries the data among them: "nccl", "mpi", "copies", or "none" for one rank.
  [[nodiscard]] std::string_view transport() const;
  /// Broadcasts a pattern from the rank `root`, or without one sums a pattern over all ranks. Returns what
  /// each receiver found. Wrong data are reported in the result, not thrown.
  std::vector<LinkTest> test_links(std::optional<int> root = std::nullopt);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Solves the simple case: reads the lower triangle of the n x n host array `a`, overwrites the array with
/// the eigenvectors, and returns the eigenvalues.
template <Scalar T>
Result eigh(T* a, Index n, const Options& options = {}) {
  return Solver(options).solve(Input<T>::host(a, n, n), Output<T>::host(a, n, n));
}

/// Removes the checkpoint that Options::keep_checkpoint() has left, once the results are safe elsewhere. All
/// of the processes call it together.
EIGMG_EXPORT void remove_checkpoint(const Options& options, const Processes& processes = {});

/// The machine that project() assumes.
struct ProjectedMachine {
  static constexpr const char* kCard = "H100 80GB";
  static constexpr Index kDeviceBytes = Index{77} << 30;
  static constexpr int kCardsInHost = 8;
};

/// Estimates a solve on as many GPUs as the options name, which this machine need not have. Hosts and disks
/// are as large as need be, unless the options give a budget for each host. The stages leave out the full
/// check, and the host's bytes count only the part of the matrices that the devices cannot hold.
template <Scalar T>
EIGMG_EXPORT Estimate project(const Options& options, Index n, bool vectors = true,
                              std::optional<Form> form = std::nullopt);

/// Returns the version of the library that is loaded, as "major.minor.patch".
EIGMG_EXPORT std::string_view version();

/// Returns how many GPUs this process sees.
EIGMG_EXPORT int gpu_count();

/// Returns the version, the libraries in use, the GPUs and the memory, as lines for people to read.
EIGMG_EXPORT std::string describe_system();

}  // namespace eig
