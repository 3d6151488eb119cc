// What lies behind the public classes.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "core/views.hpp"
#include "eig/eig.hpp"

namespace eig {

namespace impl {

class Processes;

struct IndexSelection {
  Index first, last;
};
struct ValueSelection {
  double low, high;
};
struct FractionSelection {
  double low, high;
};
using Selection = std::variant<std::monostate, IndexSelection, ValueSelection, FractionSelection>;

// When `--reduction auto` gives a problem to cuSOLVER.
enum class HandOffRule { automatic, always, never };

// Sizes that the plan chooses unless they are given.
struct Tuning {
  std::optional<Index> block_width, bandwidth, deferred_columns, group_width, leaf_size, slab_width, tile;
  bool portable_reflectors = false;
  std::optional<bool> split_single;

  bool operator==(const Tuning&) const = default;
};

enum class Place { nowhere, host, device, callback };

// They refuse a size, or an array of that many rows and columns, that cannot be right.
void check_order(Index n, const char* name);
void check_array(const void* data, Index entry_bytes, Index rows, Index columns, Index ld, const char* name);

// The library's own type with the layout of a public one.
template <class T>
struct OwnScalar {
  using Type = T;
};
template <class R>
struct OwnScalar<std::complex<R>> {
  using Type = Complex<R>;
};
template <class T>
using Own = typename OwnScalar<T>::Type;

}  // namespace impl

struct Options::Details {
  Backend backend = Backend::automatic;
  std::vector<int> devices;
  std::optional<int> ranks;
  Reduction reduction = Reduction::automatic;
  std::optional<Index> device_memory, host_memory;
  std::string scratch;  // Empty for the default.
  std::function<bool(const Progress&)> progress;
  impl::Selection selection;
  bool check = false;
  double tolerance = 30;
  bool lapack_metric_rule =
      false;  // The drop-ins take any B whose Cholesky factor exists, as their callers expect.
  impl::Tuning tuning;
  impl::HandOffRule hand_off = impl::HandOffRule::automatic;
  std::optional<std::uint64_t> checked_seed;
  std::shared_ptr<impl::Processes> processes;  // If the ranks are processes.
  std::optional<bool> over_nccl;               // Whether NCCL carries their data, if that is forced.
  Index link_speed = 50'000'000'000;           // Bytes a second from one GPU to the next, for the forecast.
};

namespace impl {

// `processes` may be null.
inline Options on_processes(const Options& options, std::shared_ptr<Processes> processes) {
  Options::Details details = options.details();
  details.processes = std::move(processes);
  return Options(details);
}

}  // namespace impl

template <Scalar T>
struct Input<T>::Details {
  impl::Place place;
  Index n;
  Triangle triangle;
  const T* data = nullptr;
  Index ld = 1;
  DeviceStream where = {};
  Fill fill = nullptr;
  std::optional<Input> original = std::nullopt;
  std::optional<Input> metric = std::nullopt;
  Form form = Form::ax_lambda_bx;
  std::optional<BlockCyclic> layout = std::nullopt;
};

template <Scalar T>
struct Output<T>::Details {
  impl::Place place;
  T* data = nullptr;
  Index columns = 0, ld = 1;
  DeviceStream where = {};
  Take take = nullptr;
  std::optional<Output> factor = std::nullopt;
  std::optional<BlockCyclic> layout = std::nullopt;
};

struct Progress::Details {
  const char* stage;
  double fraction;
};

struct Result::Details {
  std::vector<double> values;
  Index first_index = 0;
  Backend backend = Backend::cpu;
  Reduction reduction = Reduction::one_stage;
  int ranks = 1;
  bool handed_off = false;
  double seconds = 0;
  double check_seconds = 0;  // Only an estimate has this.
  std::vector<StageTime> stages;
  std::optional<Accuracy> accuracy;
  std::optional<double> metric_condition;
  Index peak_device_bytes = 0, peak_host_bytes = 0, disk_bytes = 0, communicated_bytes = 0;
};

}  // namespace eig

// Expands MACRO(T) for each public scalar type.
#define EIG_FOR_EACH_PUBLIC_SCALAR(MACRO) \
  MACRO(float) MACRO(double) MACRO(std::complex<float>) MACRO(std::complex<double>)
