#include "dist/mpi_group.hpp"

#include <algorithm>

#include "core/backoff.hpp"
#include "device/cuda/cuda_device.hpp"
#include "dist/mpi_communicator.hpp"
#include "dist/nccl_communicator.hpp"

namespace eig::impl {

namespace {

constexpr std::chrono::milliseconds kProcessSpinTime{1};

// What one rank knows of a failure.
struct ErrorSummary {
  // The ranks report the highest priority. A rank that stops causes errors of communication on others.
  enum class Priority { from_elsewhere, communication, cause } priority = Priority::cause;
  int depth = 0;
  bool alerted_others = false;
  std::size_t message_bytes = 0, message_hash = 0;
  Error::Details details{.code = ErrorCode::communication};
};

struct OwnError {
  ErrorSummary summary;
  std::string message;
  bool is_plain = true;  // It is false for a type of the caller's.
  std::shared_ptr<const Result> refused;
};

OwnError inspect(const std::exception_ptr& thrown) {
  OwnError own;
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    own.message = error.what();
    own.is_plain = typeid(error) == typeid(Error);
    own.refused = error.shared_refused();
    own.summary.details = error.details();
    if (error.code() == ErrorCode::communication)
      own.summary.priority = ErrorSummary::Priority::communication;
  } catch (const std::bad_alloc&) {
    own.message = "not enough memory on the host";
    own.summary.details.code = ErrorCode::host_memory;
  } catch (const std::exception& error) {
    own.message = error.what();
    own.is_plain = false;
  } catch (...) {
    own.message = "an exception of an unknown type";
    own.is_plain = false;
  }
  own.summary.message_bytes = own.message.size();
  own.summary.message_hash = std::hash<std::string>()(own.message);
  return own;
}

}  // namespace

void MpiGroup::run_collectively(const std::function<void()>& work) {
  ++depth_;
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  if (!state_.agreed) exchange_final_status(thrown);
  const std::exception_ptr agreed = state_.agreed;
  if (depth_-- == state_.depth) state_ = {};
  if (agreed) std::rethrow_exception(agreed);
}

void MpiGroup::require_reachable(const std::string& name, bool is_block_cyclic, bool is_output) const {
  if (is_block_cyclic || !is_output) return;
  fail(ErrorCode::invalid_argument, "on an MPI communicator, ", name, " must be block-cyclic",
       name == "U" ? " or go to a callback" : "");
}

Placement MpiGroup::place(const PlacementRequest& request) {
  if (request.ranks.value_or(processes()) != processes()) {
    fail(ErrorCode::invalid_argument, "ranks is ", *request.ranks,
         ", but each process is one rank and there are ", processes());
  }
  PlacementRequest alone = request;
  if (alone.ranks) alone.ranks = 1;
  const std::vector<int> gpus = choose_gpus(alone), hosts = all_gather(host());
  RankLocation mine{.process = process(), .host = host()};
  if (!gpus.empty()) {
    const auto before = static_cast<int>(std::count(hosts.begin(), hosts.begin() + process(), host()));
    mine.ordinal =
        request.devices.empty() ? before % count_gpus().count : host_view(gpus)[before % std::ssize(gpus)];
    mine.card = identify_gpu(mine.ordinal);
  }

  Placement placement{
      .ranks = all_gather(mine), .checked_seed = request.checked_seed, .time_limit = request.time_limit};
  const bool any_gpu =
      std::ranges::any_of(placement.ranks, [](const RankLocation& rank) { return rank.ordinal >= 0; });
  if (gpus.empty() && any_gpu)
    fail(ErrorCode::no_device, "rank ", process(), " has no GPU, but other ranks have");
  if (request.transport == TransportChoice::nccl && !any_gpu)
    fail(ErrorCode::invalid_argument, "transport nccl needs the CUDA backend, but the CPU is in use");
  placement.uses_nccl = processes() > 1 && (request.transport == TransportChoice::nccl ||
                                            (request.transport == TransportChoice::automatic &&
                                             placement.has_distinct_gpus() && holds_for_all(has_nccl())));
  return placement;
}

Communicators MpiGroup::connect(const Placement& placement, const Devices& devices) {
  if (placement.uses_nccl) return make_nccl_communicators(load_nccl(), devices, *this, placement);
  Communicators one;
  one.push_back(make_mpi_communicator(*devices.front(), *this, placement));
  return one;
}

void MpiGroup::run(const Placement& placement, const std::function<void()>& run_local_ranks) {
  uses_nccl_ = placement.uses_nccl;
  run_collectively(run_local_ranks);
}

MpiTransport& MpiGroup::synchronize() {
  exchange_status({}, nullptr);
  return *transport_;
}

std::vector<std::byte> MpiGroup::gather(int /*rank*/, std::span<const std::byte> mine,
                                        const std::function<void()>& watch) {
  std::vector<std::byte> all(mine.size() * statuses_.size());
  gather_into(mine, all, uses_nccl_ ? watch : nullptr);
  return all;
}

void MpiGroup::gather_into(std::span<const std::byte> mine, std::span<std::byte> all,
                           const std::function<void()>& watch) {
  Status status{.bytes = std::ssize(mine)};
  const bool fits = mine.size() <= status.payload.size();
  if (fits) std::copy(mine.begin(), mine.end(), status.payload.begin());
  exchange_status(status, watch);
  for (std::size_t r = 0; fits && r < statuses_.size(); ++r) {
    std::copy_n(statuses_[r].payload.data(), mine.size(), all.data() + r * mine.size());
  }
  if (fits) return;
  if (watch) synchronize();  // A rank's watch may have taken it out of that exchange.
  transport_->start_gather(mine, all);
  await_gather(nullptr);
}

void MpiGroup::exchange_status(const Status& status, const std::function<void()>& watch) {
  expect(depth_ > 0, "processes communicate within run_collectively()");
  if (!state_.first) {
    start_exchange(status);
    finish_exchange(watch);
  }
  if (state_.first) std::rethrow_exception(state_.first);
}

void MpiGroup::start_exchange(const Status& status) {
  mine_ = status;
  transport_->start_gather(std::as_bytes(std::span(&mine_, 1)), std::as_writable_bytes(std::span(statuses_)));
  is_exchanging_ = true;
}

void MpiGroup::finish_exchange(const std::function<void()>& watch) {
  await_gather(watch);
  is_exchanging_ = false;
  const auto has_failed = [](const Status& status) { return status.failed; };
  const auto is_elsewhere = [this](const Status& status) { return status.bytes != mine_.bytes; };
  if (std::ranges::any_of(statuses_, has_failed)) {
    note_failure_elsewhere();
  } else if (std::ranges::none_of(statuses_, is_elsewhere)) {
    return;
  } else if (!state_.first) {
    state_.first = std::make_exception_ptr(
        Error(ErrorCode::invalid_argument, "the ranks are not making the same calls"));
  }
  state_.known_to_all = true;
}

void MpiGroup::await_gather(const std::function<void()>& watch) {
  for (const Backoff backoff(kProcessSpinTime); !transport_->has_gathered(); backoff.pause()) {
    if (watch && backoff.is_napping()) watch();
  }
}

void MpiGroup::note_failure_elsewhere() {
  if (state_.first) return;
  state_.first =
      std::make_exception_ptr(Error(ErrorCode::communication, "stopped because another rank failed"));
  state_.from_elsewhere = true;
}

void MpiGroup::report_failure(std::exception_ptr failure) noexcept {
  if (state_.first) return;
  state_.first = std::move(failure);
  state_.alerted_others = uses_nccl_;
  if (uses_nccl_) transport_->alert();
}

std::exception_ptr MpiGroup::failure() {
  if (uses_nccl_ && !state_.first && transport_->alerted()) note_failure_elsewhere();
  return state_.first;
}

void MpiGroup::exchange_final_status(const std::exception_ptr& thrown) {
  if (thrown) report_failure(thrown);
  if (is_exchanging_) finish_exchange(nullptr);
  if (!state_.known_to_all) {
    start_exchange({.failed = state_.first != nullptr, .bytes = -depth_});
    finish_exchange(nullptr);
  }
  if (state_.known_to_all) agree_on_error(thrown ? thrown : state_.first);
}

// All ranks come here from the same exchange of statuses, and so need no further one.
void MpiGroup::agree_on_error(const std::exception_ptr& thrown) {
  OwnError own = inspect(thrown);
  if (state_.from_elsewhere) own.summary.priority = ErrorSummary::Priority::from_elsewhere;
  own.summary.depth = depth_;
  own.summary.alerted_others = state_.alerted_others;
  std::vector<ErrorSummary> all(statuses_.size());
  transport_->start_gather(std::as_bytes(std::span(&own.summary, 1)), std::as_writable_bytes(std::span(all)));
  await_gather(nullptr);

  const auto chosen = std::ranges::max_element(all, {}, &ErrorSummary::priority);
  const auto origin = static_cast<int>(chosen - all.begin());
  std::string message = own.message;
  message.resize(chosen->message_bytes);
  transport_->broadcast(std::as_writable_bytes(std::span(message)), origin);

  Error::Details details = chosen->details;
  std::vector<int> senders;
  bool all_alike = true;
  state_.depth = depth_;
  for (const ErrorSummary& other : all) {
    if (other.alerted_others) senders.push_back(static_cast<int>(&other - all.data()));
    all_alike = all_alike && other.message_hash == chosen->message_hash;
    details.input_overwritten |= other.details.input_overwritten;
    state_.depth = std::min(state_.depth, other.depth);
  }
  transport_->clear_alerts(senders);

  if (!all_alike && !message.starts_with("rank ")) message = concatenate("rank ", origin, ": ", message);
  if (details.input_overwritten && !chosen->details.input_overwritten)
    message += "; the input was overwritten";
  if (details.code != ErrorCode::check_failed) own.refused = nullptr;
  state_.agreed = own.is_plain ? std::make_exception_ptr(Error(details, message, own.refused)) : thrown;
}

}  // namespace eig::impl
