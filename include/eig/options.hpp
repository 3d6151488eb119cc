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

  /// A name as in Result::stages(). The text ends with a null, and lasts as long as the library is loaded.
  [[nodiscard]] std::string_view stage() const noexcept;
  /// Of the whole call's estimated time, from 0 to 1. It never falls.
  [[nodiscard]] double fraction() const noexcept;

  /// Not part of the interface.
  struct Details;
  explicit Progress(const Details& details) : details_(&details) {}

 private:
  const Details* details_;
};

/// One of the options that Options::set() takes, as a program would show it in its help.
struct OptionInfo {
  std::string_view name;
  std::string_view form;   ///< The form of its value, such as "8GiB" or "auto|cuda|cpu".
  std::string_view group;  ///< "Machine", "Check", "Subsets", "Tuning" or "Model".
  std::string_view help;
};

class EIGMG_EXPORT Options {
 public:
  /// One GPU if one answers, else the CPU; all eigenpairs; no full check.
  Options();

  /// The defaults, changed by one variable for each name that set() takes: EIGMG_DEVICE_MEMORY, ...
  static Options from_environment();

  Options& backend(Backend backend);
  /// One rank on each of the first `count` GPUs.
  Options& gpus(int count);
  /// One rank for each entry. A card may repeat; its ranks then share its memory.
  Options& devices(const std::vector<int>& ordinals);
  /// Ranks on the CPU backend.
  Options& ranks(int count);
  Options& reduction(Reduction reduction);

  /// The most that each rank takes on its device. The default is what is free.
  Options& device_memory(Index bytes);
  /// The most host memory in all, beside the caller's own arrays. The default is what is free.
  Options& host_memory(Index bytes);
  /// The directory for what fits neither budget. The default is $TMPDIR, or else /var/tmp.
  Options& scratch(const std::string& directory);

  /// Called on the calling thread as each stage first starts, and then a few times a second. Returning false
  /// ends the call with ErrorCode::cancelled. A last call with fraction 1 tells of success, and cannot
  /// cancel.
  Options& progress(std::function<bool(const Progress&)> callback);

  /// Eigenpairs first <= i < last of the ascending spectrum. Each select call replaces the one before.
  Options& select_indices(Index first, Index last);
  /// Eigenpairs with low < value <= high.
  Options& select_values(double low, double high);
  /// Eigenpairs floor(low n) <= i < floor(high n).
  Options& select_fraction(double low, double high);
  Options& select_all();

  /// Also runs the full check, about 4 n^3 flops, when there are eigenvectors. The certificate always runs.
  Options& check(bool on);

  /// Sets an option from text, under the name and in the form of its command-line flag, without the dashes:
  /// set("device-memory", "8GiB"). So "irange" counts from 1 and includes its end. See docs/options.md.
  Options& set(std::string_view name, std::string_view value);
  /// An option's value in the form that set() takes. It is empty for one that is left to the solver.
  [[nodiscard]] std::string get(std::string_view name) const;
  /// All the options that set() takes.
  static std::vector<OptionInfo> list();

  /// How many eigenpairs of n are selected. A selection by value gives nothing, since only the solve can
  /// tell.
  [[nodiscard]] std::optional<Index> selected_count(Index n) const;

  /// Not part of the interface.
  struct Details;
  explicit Options(const Details& details);
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  Details& edit();
  std::shared_ptr<Details> details_;
};

}  // namespace eig
