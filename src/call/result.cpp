#include "call/result.hpp"

#include "runtime/stage_monitor.hpp"

namespace eig {

namespace {

std::vector<StageTime> with_names(const impl::StageTimes& times) {
  std::vector<StageTime> named;
  for (const auto& [stage, seconds] : times) named.push_back({name_of(stage), seconds});
  return named;
}

// The vendor's solver counts as a reduction in one stage.
Reduction reduction_of(const Result::Details& details) {
  return details.handed_off ? Reduction::one_stage : details.reduction;
}

std::optional<double> value_at(const Result::Details& details, Index index) {
  if (index < 0 || index >= std::ssize(details.spectrum)) return std::nullopt;
  return details.spectrum[static_cast<std::size_t>(index)];
}

}  // namespace

Result::Result(const Details& details) : details_(std::make_shared<const Details>(details)) {}

std::vector<double> Result::values() const { return details_->values; }
Index Result::first_index() const noexcept { return details_->first_index; }
std::optional<double> Result::value_below() const noexcept { return value_at(*details_, first_index() - 1); }
std::optional<double> Result::value_above() const noexcept {
  return value_at(*details_, first_index() + std::ssize(details_->values));
}
bool Result::splits_level() const noexcept { return details_->splits_level; }
Index Result::dropped() const noexcept { return details_->dropped; }
Backend Result::backend() const noexcept { return details_->backend; }
Reduction Result::reduction() const noexcept { return reduction_of(*details_); }
int Result::ranks() const noexcept { return details_->ranks; }
bool Result::handed_off() const noexcept { return details_->handed_off; }
Index Result::iterated_vectors() const noexcept { return details_->iterated_vectors; }
double Result::resumed_from() const noexcept { return details_->resumed_from; }
double Result::seconds() const noexcept { return details_->seconds; }
std::vector<StageTime> Result::stages() const { return with_names(details_->stages); }
std::optional<Accuracy> Result::accuracy() const noexcept { return details_->accuracy; }
std::optional<double> Result::metric_condition() const noexcept { return details_->metric_condition; }
Index Result::peak_device_bytes() const noexcept { return details_->peak_device_bytes; }
Index Result::peak_host_bytes() const noexcept { return details_->peak_host_bytes; }
Index Result::disk_bytes() const noexcept { return details_->disk_bytes; }
Index Result::communicated_bytes() const noexcept { return details_->communicated_bytes; }

Estimate::Estimate(const Result::Details& details)
    : details_(std::make_shared<const Result::Details>(details)) {}

Backend Estimate::backend() const noexcept { return details_->backend; }
Reduction Estimate::reduction() const noexcept { return reduction_of(*details_); }
int Estimate::ranks() const noexcept { return details_->ranks; }
bool Estimate::handed_off() const noexcept { return details_->handed_off; }
double Estimate::seconds() const noexcept { return details_->seconds; }
std::vector<StageTime> Estimate::stages() const { return with_names(details_->stages); }
double Estimate::check_seconds() const noexcept { return details_->check_seconds; }
Index Estimate::peak_device_bytes() const noexcept { return details_->peak_device_bytes; }
Index Estimate::peak_host_bytes() const noexcept { return details_->peak_host_bytes; }
Index Estimate::disk_bytes() const noexcept { return details_->disk_bytes; }
Index Estimate::communicated_bytes() const noexcept { return details_->communicated_bytes; }

std::string_view Progress::stage() const noexcept { return name_of(details_->stage); }
double Progress::fraction() const noexcept { return details_->fraction; }

}  // namespace eig
