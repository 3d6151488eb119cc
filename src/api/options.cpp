#include <numeric>

#include "core/error.hpp"
#include "plan/settings.hpp"

namespace eig {

namespace {

constexpr int kMostRanks = 1024;

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) impl::fail(ErrorCode::invalid_argument, parts...);
}

void check_rank_count(Index count, const char* what) {
  require(count >= 1 && count <= kMostRanks, "the number of ", what, " must be from 1 to ", kMostRanks,
          ", not ", count);
}

}  // namespace

Options::Options() : details_(std::make_shared<Details>()) {}
Options::Options(const Details& details) : details_(std::make_shared<Details>(details)) {}

// Copies of an Options share their details until one is changed.
Options::Details& Options::edit() {
  if (details_.use_count() > 1) details_ = std::make_shared<Details>(*details_);
  return *details_;
}

Options& Options::backend(Backend backend) {
  edit().placement.backend = backend;
  return *this;
}

Options& Options::gpus(int count) {
  check_rank_count(count, "GPUs");
  std::vector<int> ordinals(static_cast<std::size_t>(count));
  std::iota(ordinals.begin(), ordinals.end(), 0);
  return devices(ordinals);
}

Options& Options::devices(const std::vector<int>& ordinals) {
  check_rank_count(std::ssize(ordinals), "devices");
  for (const int ordinal : ordinals)
    require(ordinal >= 0, "devices count from 0, so there is no device ", ordinal);
  edit().placement.devices = ordinals;
  return *this;
}

Options& Options::ranks(int count) {
  check_rank_count(count, "ranks");
  edit().placement.ranks = count;
  return *this;
}

Options& Options::reduction(Reduction reduction) {
  edit().reduction = reduction;
  return *this;
}

Options& Options::device_memory(Index bytes) {
  require(bytes > 0, "device-memory must be positive, not ", bytes);
  edit().device_memory = bytes;
  return *this;
}

Options& Options::host_memory(Index bytes) {
  require(bytes > 0, "host-memory must be positive, not ", bytes);
  edit().host_memory = bytes;
  return *this;
}

Options& Options::scratch(const std::string& directory) {
  require(!directory.empty(), "scratch must name a directory");
  edit().scratch = directory;
  return *this;
}

Options& Options::checkpoint(const std::string& directory) {
  edit().checkpoint = directory;
  return *this;
}

Options& Options::checkpoint_every(double seconds) {
  require(seconds >= 0, "checkpoint-every must be 0 or more seconds, not ", seconds);
  edit().checkpoint_interval = seconds;
  return *this;
}

Options& Options::keep_checkpoint(bool on) {
  edit().keeps_checkpoint = on;
  return *this;
}

Options& Options::progress(std::function<bool(const Progress&)> callback) {
  edit().progress = std::move(callback);
  return *this;
}

Options& Options::select_indices(Index first, Index last) {
  require(0 <= first && first <= last, "a range of indices needs 0 <= first <= last, not ", first, " and ",
          last);
  edit().selection = impl::IndexSelection{first, last};
  return *this;
}

Options& Options::select_values(double low, double high) {
  require(low < high, "a range of values needs low < high, not ", low, " and ", high);
  edit().selection = impl::ValueSelection{low, high};
  return *this;
}

Options& Options::select_fraction(double low, double high) {
  require(0 <= low && low <= high && high <= 1, "a fraction needs 0 <= low <= high <= 1, not ", low, " and ",
          high);
  edit().selection = impl::FractionSelection{low, high};
  return *this;
}

Options& Options::select_smallest(Index count) {
  require(count >= 0, "the number of eigenpairs cannot be ", count);
  edit().selection = impl::EndSelection{count, false};
  return *this;
}

Options& Options::select_largest(Index count) {
  require(count >= 0, "the number of eigenpairs cannot be ", count);
  edit().selection = impl::EndSelection{count, true};
  return *this;
}

Options& Options::metric_threshold(double threshold) {
  require(threshold >= 0 && threshold < 1, "metric-threshold must be at least 0 and under 1, not ",
          threshold);
  edit().metric_threshold = threshold;
  return *this;
}

Options& Options::select_all() {
  edit().selection = std::monostate();
  return *this;
}

std::optional<Index> Options::selected_count(Index n) const {
  const impl::Selection& selection = details_->selection;
  const bool is_share = std::holds_alternative<std::monostate>(selection) ||
                        std::holds_alternative<impl::FractionSelection>(selection);
  if (is_share && details_->metric_threshold > 0) return std::nullopt;
  const std::optional<impl::Range> selected = impl::selected_in_advance(selection, n);
  return selected ? std::optional(selected->size()) : std::nullopt;
}

Options& Options::check(bool on) {
  edit().check = on;
  return *this;
}

}  // namespace eig
