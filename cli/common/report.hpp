// What the programs say about one solve or check.
#pragma once

#include <variant>
#include <vector>

#include "common/settings.hpp"

namespace eig::program {

// A value in JSON; the first alternative is null.
using Figure = std::variant<std::monostate, Index, double, std::string>;

template <class T>
Figure figure(const std::optional<T>& value) {
  return value ? Figure(*value) : Figure();
}

// What a solve took, or would take.
struct Costs {
  Backend backend;
  Reduction reduction;
  int ranks;
  bool handed_off;
  double seconds;
  std::vector<StageTime> stages;
  Index device_bytes, host_bytes, disk_bytes;
  std::optional<Index> communicated_bytes;
  Index iterated_vectors = 0;
  double resumed_from = 0;

  Costs(const Result& result);
  Costs(const Estimate& estimate);
};

struct Report {
  std::optional<Index> n;
  std::optional<io::Precision> precision;
  std::optional<Result> result;
  // The costs of the result, to which a program adds its own.
  std::optional<Costs> costs;
  std::optional<Accuracy> accuracy;
  std::optional<Failure> failure;
  bool is_simulated = false;  // The costs are then of a simulation, which has no result.
  // Further keys, in order.
  std::vector<std::pair<std::string, Figure>> more;

  void take(const Result& solved) {
    result = solved;
    costs = solved;
    accuracy = solved.accuracy();
  }
  // Runs `body`, and keeps its failure and the figures of a solve that was refused.
  void attempt(const char* program, const std::function<void()>& body) {
    failure = program::attempt(program, body);
    if (failure && failure->refused && !result) take(*failure->refused);
  }
  void add_accuracy(const std::string& prefix, const std::optional<Accuracy>& figures);
  [[nodiscard]] std::optional<double> metric_condition() const {
    if (result) return result->metric_condition();
    return failure && failure->metric_condition > 0 ? std::optional(failure->metric_condition) : std::nullopt;
  }
  [[nodiscard]] Status status() const { return failure ? failure->status : kSuccess; }
  [[nodiscard]] const char* verdict() const { return failure ? "failed" : is_simulated ? "simulated" : "ok"; }
};

// Returns the report as one line of JSON.
std::string to_json(const Report& report);

// Returns text such as "cuda, 4 ranks, two-stage".
std::string describe_run(const Costs& costs);
// Returns text such as "load 0.120 s, ...".
std::string describe_stages(const Costs& costs);
std::string describe_memory(const Costs& costs);
std::string describe_accuracy(const Accuracy& accuracy);
// Returns text such as "1.50 GiB".
std::string binary_units(Index bytes);

// Returns valid UTF-8 on one line, whatever bytes a file's name holds.
std::string printable(const std::string& text);

}  // namespace eig::program
