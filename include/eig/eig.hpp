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

/// Keeps its devices and communicators from one solve to the next. One thread uses it at a time.
/// Every failure is an Error, except that a callback's exception reaches the caller as it was thrown.
/// The solver stays usable afterwards, unless a device fault has ended the process's CUDA context.
class EIGMG_EXPORT Solver {
 public:
  explicit Solver(const Options& options = {});
  /// With several processes, each is one rank, and this call and all of the solver's are collective.
  Solver(const Options& options, const Processes& processes);
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// Replaces the options. Devices and communicators are kept if the new options name the same ones.
  void configure(const Options& options);

  /// The selected eigenvalues of `a`, and their eigenvectors in `u`, which may be the array that holds `a`.
  template <Scalar T>
  Result solve(const Input<T>& a, const Output<T>& u);

  /// The selected eigenvalues alone.
  template <Scalar T>
  Result solve(const Input<T>& a) {
    return solve(a, Output<T>());
  }

  /// The full check of eigenpairs from any solver. `u` has a.size() rows and values.size() columns, and its
  /// triangle is ignored. Wrong eigenpairs are reported in the result, not thrown.
  template <Scalar T>
  Accuracy check(const Input<T>& a, std::span<const double> values, const Input<T>& u);

  /// What solve(a, u) would take, or the error with which it would refuse. It takes none of that memory,
  /// reads no array and calls no callback.
  template <Scalar T>
  Estimate plan(const Input<T>& a, const Output<T>& u);

  /// The same for a matrix of order n that comes from a callback, with eigenvectors that go to one.
  template <Scalar T>
  Estimate plan(Index n, bool vectors = true) {
    return plan(
        Input<T>::callback(n, [](const Block<T>&) {}),
        vectors ? Output<T>::callback([](const Block<const T>&, std::span<const double>) {}) : Output<T>());
  }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The simple case: overwrites the n x n host array `a`, whose lower triangle is read, with its eigenvectors.
template <Scalar T>
Result eigh(T* a, Index n, const Options& options = {}) {
  return Solver(options).solve(Input<T>::host(a, n, n), Output<T>::host(a, n, n));
}

/// The machine that project() assumes.
struct ProjectedMachine {
  static constexpr const char* kCard = "H100 80GB";
  static constexpr Index kDeviceBytes = Index{77} << 30;
  static constexpr int kCardsInHost = 8;
};

/// The plan for as many GPUs as the options name, which this machine need not have. Hosts and disks are as
/// large as need be, unless the options give a budget for each host. The stages leave out the full check, and
/// the host's bytes are those of the block columns that the devices do not hold.
template <Scalar T>
EIGMG_EXPORT Estimate project(const Options& options, Index n, bool vectors = true,
                              std::optional<Form> form = std::nullopt);

/// "major.minor.patch" of the library that is loaded.
EIGMG_EXPORT std::string_view version();

/// The version, the libraries in use, the GPUs and the memory, as lines for people to read.
EIGMG_EXPORT std::string describe_system();

}  // namespace eig
