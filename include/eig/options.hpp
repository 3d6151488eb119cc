// What to compute, and on what. A setter throws invalid_argument for a value that can never be right.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "eig/error.hpp"

namespace eig {

enum class Backend { automatic, cuda, cpu };
enum class Reduction { automatic, one_stage, two_stage };

/// How far a call has come.
class EIGMG_EXPORT Progress {
 public:
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Returns a name as in Result::stages(). The text ends with a null, and lasts while the library is loaded.
  [[nodiscard]] std::string_view stage() const noexcept;
  /// Returns the share of the call's estimated time that is done, from 0 to 1. It never falls.
  [[nodiscard]] double fraction() const noexcept;

  /// The members below are not part of the interface.
  struct Details;
  explicit Progress(const Details& details) : details_(&details) {}
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  const Details* details_;
};

/// One of the options that Options::set() takes, as a program would show it in its help.
struct OptionInfo {
  std::string_view name;
  std::string_view form;   ///< The form of its value, such as "8GiB" or "auto|cuda|cpu".
  std::string_view group;  ///< "Machine", "Check", "Subsets", "Metric", "Checkpoint", "Tuning" or "Model".
  std::string_view help;
};

class EIGMG_EXPORT Options {
 public:
  /// The defaults are one GPU if one is usable, else the CPU; all eigenpairs; and no full check.
  Options();

  /// Returns the defaults, changed by one variable for each name that set() takes, such as
  /// EIGMG_DEVICE_MEMORY.
  static Options from_environment();

  Options& backend(Backend backend);
  /// Runs one rank on each of the first `count` GPUs.
  Options& gpus(int count);
  /// Runs one rank on each of these CUDA devices. A device may repeat; its ranks then share its memory.
  Options& devices(const std::vector<int>& ordinals);
  /// Sets the number of ranks on the CPU backend.
  Options& ranks(int count);
  Options& reduction(Reduction reduction);

  /// Limits the memory that each rank takes on its device. The default is what is free.
  Options& device_memory(Index bytes);
  /// Limits the memory that a solve takes on each host, beside the caller's arrays. The default is what is
  /// free.
  Options& host_memory(Index bytes);
  /// Sets the directory for what fits neither budget. The default is $TMPDIR, or else /var/tmp.
  Options& scratch(const std::string& directory);

  /// Saves the solve in this directory, and goes on from there if it holds this problem's state. An empty
  /// name turns that off. See docs/guide/checkpoints.md.
  Options& checkpoint(const std::string& directory);
  /// Saves after so many seconds; with 0, wherever it can. By default saving takes at most a tenth of the
  /// time.
  Options& checkpoint_every(double seconds);
  /// Leaves the finished solve in the checkpoint. By default a solve that succeeds removes it.
  Options& keep_checkpoint(bool on);

  /// Sets a callback that runs on the calling thread as each stage first starts, and then a few times a
  /// second. Returning false ends the call with ErrorCode::cancelled, once a checkpoint has been brought up
  /// to date. A last call with fraction 1 tells of success, and cannot cancel.
  Options& progress(std::function<bool(const Progress&)> callback);

  /// Selects eigenpairs first <= i < last of the ascending spectrum. Each selection replaces the last one.
  Options& select_indices(Index first, Index last);
  /// Selects the eigenpairs with low < value <= high.
  Options& select_values(double low, double high);
  /// Selects eigenpairs floor(low n) <= i < floor(high n).
  Options& select_fraction(double low, double high);
  /// These select the `count` algebraically smallest or largest eigenpairs. The values still ascend.
  Options& select_smallest(Index count);
  Options& select_largest(Index count);
  Options& select_all();

  /// Drops the directions in which B, scaled to a unit diagonal, has eigenvalues below `threshold`, which is
  /// under 1. The spectrum is then shorter by Result::dropped(). The default, 0, drops none.
  Options& metric_threshold(double threshold);

  /// Turns on the full check of the eigenvectors, which takes about 4 n^3 flops. The certificate, a test that
  /// takes O(n^2) flops, runs in every solve.
  Options& check(bool on);

  /// Sets an option from text, under the name and in the form of its command-line flag, without the dashes:
  /// set("device-memory", "8GiB"). So "irange" counts from 1 and includes its end. See
  /// docs/reference/options.md.
  Options& set(std::string_view name, std::string_view value);
  /// Returns an option's value in the form that set() takes. It is empty for one that is left to the solver.
  [[nodiscard]] std::string get(std::string_view name) const;
  /// Returns all the options that set() takes.
  static std::vector<OptionInfo> list();

  /// Returns how many eigenpairs of n are selected. It gives nothing if only the solve can tell: for a
  /// selection by value, and for a share of the spectrum under a metric threshold.
  [[nodiscard]] std::optional<Index> selected_count(Index n) const;

  /// The members below are not part of the interface.
  struct Details;
  explicit Options(const Details& details);
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  Details& edit();
  std::shared_ptr<Details> details_;
};

}  // namespace eig
