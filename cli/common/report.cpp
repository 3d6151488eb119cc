#include "common/report.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

namespace eig::program {

namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<const char*, double Accuracy::*>, 4> kAccuracyKeys{{
    {"residual", &Accuracy::residual},
    {"orthogonality", &Accuracy::orthogonality},
    {"worst_pair", &Accuracy::worst_pair},
    {"worst_overlap", &Accuracy::worst_overlap},
}};

const char* name(Backend backend) { return backend == Backend::cuda ? "cuda" : "cpu"; }
const char* name(Reduction reduction) {
  return reduction == Reduction::two_stage ? "two-stage" : "one-stage";
}

struct FigureToJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const auto& value) const { return value; }
};

}  // namespace

Costs::Costs(const Result& result)
    : backend(result.backend()),
      reduction(result.reduction()),
      ranks(result.ranks()),
      handed_off(result.handed_off()),
      seconds(result.seconds()),
      stages(result.stages()),
      device_bytes(result.peak_device_bytes()),
      host_bytes(result.peak_host_bytes()),
      disk_bytes(result.disk_bytes()),
      communicated_bytes(result.communicated_bytes()),
      iterated_vectors(result.iterated_vectors()),
      resumed_from(result.resumed_from()) {}

Costs::Costs(const Estimate& estimate)
    : backend(estimate.backend()),
      reduction(estimate.reduction()),
      ranks(estimate.ranks()),
      handed_off(estimate.handed_off()),
      seconds(estimate.seconds()),
      stages(estimate.stages()),
      device_bytes(estimate.peak_device_bytes()),
      host_bytes(estimate.peak_host_bytes()),
      disk_bytes(estimate.disk_bytes()),
      communicated_bytes(estimate.communicated_bytes()) {}

void Report::add_accuracy(const std::string& prefix, const std::optional<Accuracy>& figures) {
  for (const auto& [key, member] : kAccuracyKeys) {
    more.emplace_back(prefix + key, figures ? Figure((*figures).*member) : Figure());
  }
}

std::string to_json(const Report& report) {
  Json json;
  for (const char* key : {"n",
                          "precision",
                          "backend",
                          "ranks",
                          "reduction",
                          "handed_off",
                          "iterated_vectors",
                          "resumed_from",
                          "seconds",
                          "stages",
                          "residual",
                          "orthogonality",
                          "worst_pair",
                          "worst_overlap",
                          "ok",
                          "peak_device_bytes",
                          "peak_host_bytes",
                          "disk_bytes",
                          "communicated_bytes",
                          "pairs",
                          "value_below",
                          "value_above",
                          "splits_level",
                          "metric_condition",
                          "dropped",
                          "error"}) {
    json[key] = nullptr;
  }
  if (report.failure || !report.is_simulated) json["ok"] = !report.failure;
  if (report.is_simulated) json["simulated"] = true;
  if (report.n) json["n"] = *report.n;
  if (report.precision) json["precision"] = std::string(1, static_cast<char>(*report.precision));
  if (const std::optional<Costs>& costs = report.costs) {
    json["backend"] = name(costs->backend);
    json["ranks"] = costs->ranks;
    json["reduction"] = name(costs->reduction);
    json["handed_off"] = costs->handed_off;
    json["seconds"] = costs->seconds;
    json["stages"] = Json::object();
    for (const StageTime& stage : costs->stages) json["stages"][stage.name] = stage.seconds;
    json["peak_device_bytes"] = costs->device_bytes;
    json["peak_host_bytes"] = costs->host_bytes;
    json["disk_bytes"] = costs->disk_bytes;
    if (costs->communicated_bytes) json["communicated_bytes"] = *costs->communicated_bytes;
  }
  if (report.result) {
    json["pairs"] = report.result->values().size();
    json["iterated_vectors"] = report.result->iterated_vectors();
    json["resumed_from"] = report.result->resumed_from();
    json["value_below"] = std::visit(FigureToJson{}, figure(report.result->value_below()));
    json["value_above"] = std::visit(FigureToJson{}, figure(report.result->value_above()));
    json["splits_level"] = report.result->splits_level();
    json["dropped"] = report.result->dropped();
  }
  if (const std::optional<double> condition = report.metric_condition())
    json["metric_condition"] = *condition;
  if (report.accuracy) {
    for (const auto& [key, member] : kAccuracyKeys) json[key] = (*report.accuracy).*member;
  }
  if (report.failure) json["error"] = report.failure->cause;
  for (const auto& [key, value] : report.more) json[key] = std::visit(FigureToJson{}, value);
  // A message may quote a file's name or content, which need not be UTF-8.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string describe_run(const Costs& costs) {
  return fmt::format(
      "{}, {} rank{}, {}{}{}", name(costs.backend), costs.ranks, costs.ranks == 1 ? "" : "s",
      costs.handed_off ? "handed to cuSOLVER" : name(costs.reduction),
      costs.iterated_vectors > 0 ? fmt::format(", {} vectors by inverse iteration", costs.iterated_vectors)
                                 : "",
      costs.resumed_from > 0 ? fmt::format(", resumed from {:.0f}%", 100 * costs.resumed_from) : "");
}

std::string describe_stages(const Costs& costs) {
  std::string text;
  for (const StageTime& stage : costs.stages) {
    text += fmt::format("{}{} {:.3f} s", text.empty() ? "" : ", ", stage.name, stage.seconds);
  }
  return text;
}

std::string describe_memory(const Costs& costs) {
  return fmt::format(
      "device {} per rank, host {}, disk {}{}", binary_units(costs.device_bytes),
      binary_units(costs.host_bytes), binary_units(costs.disk_bytes),
      costs.communicated_bytes ? "; communicated " + binary_units(*costs.communicated_bytes) : "");
}

std::string describe_accuracy(const Accuracy& accuracy) {
  std::string text;
  for (const auto& [key, member] : kAccuracyKeys) {
    text += fmt::format("{}{} {:.2e}", text.empty() ? "" : ", ", key, accuracy.*member);
  }
  return text;
}

std::string binary_units(Index bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  return mebibytes < 1024 ? fmt::format("{:.1f} MiB", mebibytes)
                          : fmt::format("{:.2f} GiB", mebibytes / 1024);
}

std::string printable(const std::string& text) {
  auto valid =
      Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
  for (char& c : valid) c = static_cast<unsigned char>(c) < ' ' ? '?' : c;
  return valid;
}

}  // namespace eig::program
