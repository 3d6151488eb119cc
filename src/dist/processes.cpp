#include "dist/processes.hpp"

#include <algorithm>
#include <cstring>

#include "core/backoff.hpp"
#include "core/error.hpp"

namespace eig::impl {

namespace {

constexpr std::chrono::milliseconds kProcessSpinTime{1};

// What one rank knows of a failure.
struct Testimony {
  // The weightiest is believed. A rank that stops makes errors of communication on others.
  enum class Weight { none, hearsay, communication, cause } weight = Weight::none;
  int depth = 0;
  bool alerted_others = false;
  std::size_t message_bytes = 0, message_hash = 0;
  ErrorCode code = ErrorCode::communication;
  bool input_overwritten = false;
  Index bytes_needed = 0, bytes_available = 0, leading_minor = 0;
  double metric_condition = 0;
};

struct Account {
  Testimony testimony;
  std::string message;
  bool plain_error = true;
  std::shared_ptr<const Result> refused;
};

Account account_of(const std::exception_ptr& thrown) {
  Account account{.testimony = {.weight = Testimony::Weight::cause}, .message = {}, .refused = nullptr};
  Testimony& said = account.testimony;
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    account.message = error.what();
    account.plain_error = typeid(error) == typeid(Error);
    account.refused = error.details().refused;
    if (error.code() == ErrorCode::communication) said.weight = Testimony::Weight::communication;
    said.code = error.code();
    said.input_overwritten = error.input_overwritten();
    said.bytes_needed = error.bytes_needed();
    said.bytes_available = error.bytes_available();
    said.leading_minor = error.leading_minor();
    said.metric_condition = error.metric_condition();
  } catch (const std::bad_alloc&) {
    account.message = "not enough memory on the host";
    said.code = ErrorCode::host_memory;
  } catch (const std::exception& error) {
    account.message = error.what();
    account.plain_error = false;
  } catch (...) {
    account.message = "an exception of an unknown type";
    account.plain_error = false;
  }
  said.message_hash = std::hash<std::string>()(account.message);
  return account;
}

}  // namespace

std::shared_ptr<Processes> Processes::over(std::unique_ptr<Link> link) {
  return std::make_shared<Processes>(std::move(link));
}

Processes::Processes(std::unique_ptr<Link> link)
    : link_(std::move(link)), answers_(static_cast<std::size_t>(link_->size())) {}

void Processes::together(const std::function<void()>& work) {
  ++depth_;
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  if (!trouble_.verdict) settle(thrown);
  const std::exception_ptr verdict = trouble_.verdict;
  if (depth_-- == trouble_.depth) trouble_ = {};
  if (verdict) std::rethrow_exception(verdict);
}

std::string Processes::share(std::string text, int root) {
  text.resize(all_gather(text.size())[static_cast<std::size_t>(root)]);
  assemble().broadcast(std::as_writable_bytes(std::span(text)), root);
  return text;
}

void Processes::require_same(const std::string& lines) {
  std::istringstream first(share(lines)), own(lines);
  while (first || own) {
    std::string theirs, mine;
    std::getline(first, theirs);
    std::getline(own, mine);
    if (mine == theirs) continue;
    fail(ErrorCode::invalid_argument, "rank ", rank(), " has \"", mine, "\" where rank 0 has \"", theirs,
         "\"; all ranks must give the same");
  }
}

Link& Processes::assemble() {
  call_roll({}, nullptr);
  return *link_;
}

std::vector<std::byte> Processes::gather(int /*rank*/, std::span<const std::byte> mine,
                                         const std::function<void()>& watch) {
  std::vector<std::byte> all(mine.size() * answers_.size());
  gather_into(mine, all, nccl_ ? watch : nullptr);
  return all;
}

void Processes::gather_into(std::span<const std::byte> mine, std::span<std::byte> all,
                            const std::function<void()>& watch) {
  Answer answer{.bytes = std::ssize(mine)};
  const bool fits = mine.size() <= answer.payload.size();
  if (fits) std::copy(mine.begin(), mine.end(), answer.payload.begin());
  call_roll(answer, watch);
  for (std::size_t r = 0; fits && r < answers_.size(); ++r) {
    std::copy_n(answers_[r].payload.data(), mine.size(), all.data() + r * mine.size());
  }
  if (fits) return;
  if (watch) assemble();  // A rank's watch may have taken it out of that roll call.
  link_->start_gather(mine, all);
  await_gather(nullptr);
}

void Processes::call_roll(const Answer& answer, const std::function<void()>& watch) {
  expect(depth_ > 0, "processes meet within together()");
  if (!trouble_.first) {
    start_roll_call(answer);
    finish_roll_call(watch);
  }
  if (trouble_.first) std::rethrow_exception(trouble_.first);
}

void Processes::start_roll_call(const Answer& answer) {
  mine_ = answer;
  link_->start_gather(std::as_bytes(std::span(&mine_, 1)), std::as_writable_bytes(std::span(answers_)));
  roll_is_open_ = true;
}

void Processes::finish_roll_call(const std::function<void()>& watch) {
  await_gather(watch);
  roll_is_open_ = false;
  const auto has_failed = [](const Answer& answer) { return answer.failed; };
  const auto is_elsewhere = [this](const Answer& answer) { return answer.bytes != mine_.bytes; };
  if (std::ranges::any_of(answers_, has_failed)) {
    note_failure_elsewhere();
  } else if (std::ranges::none_of(answers_, is_elsewhere)) {
    return;
  } else if (!trouble_.first) {
    trouble_.first = std::make_exception_ptr(
        Error(ErrorCode::invalid_argument, "the ranks are not making the same calls"));
  }
  trouble_.known_to_all = true;
}

void Processes::await_gather(const std::function<void()>& watch) {
  for (const Backoff backoff(kProcessSpinTime); !link_->has_gathered(); backoff.pause()) {
    if (watch && backoff.is_napping()) watch();
  }
}

void Processes::note_failure_elsewhere() {
  if (trouble_.first) return;
  trouble_.first =
      std::make_exception_ptr(Error(ErrorCode::communication, "stopped because another rank failed"));
  trouble_.from_elsewhere = true;
}

void Processes::report_failure(std::exception_ptr failure) noexcept {
  if (trouble_.first) return;
  trouble_.first = std::move(failure);
  trouble_.alerted_others = nccl_;
  if (nccl_) link_->alert();
}

std::exception_ptr Processes::failure() {
  if (nccl_ && !trouble_.first && link_->alerted()) note_failure_elsewhere();
  return trouble_.first;
}

void Processes::settle(const std::exception_ptr& thrown) {
  if (thrown) report_failure(thrown);
  if (roll_is_open_) finish_roll_call(nullptr);
  if (!trouble_.known_to_all) {
    start_roll_call({.failed = trouble_.first != nullptr, .bytes = -depth_});
    finish_roll_call(nullptr);
  }
  if (trouble_.known_to_all) reach_verdict(thrown ? thrown : trouble_.first);
}

// All ranks come here from the same roll call, and so need no further one.
void Processes::reach_verdict(const std::exception_ptr& thrown) {
  Account own = account_of(thrown);
  if (trouble_.from_elsewhere) own.testimony.weight = Testimony::Weight::hearsay;
  own.testimony.depth = depth_;
  own.testimony.alerted_others = trouble_.alerted_others;
  own.testimony.message_bytes = own.message.size();
  std::vector<Testimony> all(answers_.size());
  link_->start_gather(std::as_bytes(std::span(&own.testimony, 1)), std::as_writable_bytes(std::span(all)));
  await_gather(nullptr);

  const auto believed = std::max_element(
      all.begin(), all.end(), [](const Testimony& a, const Testimony& b) { return a.weight < b.weight; });
  const int witness = static_cast<int>(believed - all.begin());
  std::string message = own.message;
  message.resize(believed->message_bytes);
  link_->broadcast(std::as_writable_bytes(std::span(message)), witness);

  std::vector<int> senders;
  bool unanimous = true, overwritten = false;
  trouble_.depth = depth_;
  for (const Testimony& said : all) {
    if (said.alerted_others) senders.push_back(static_cast<int>(&said - all.data()));
    unanimous = unanimous && said.message_hash == believed->message_hash;
    overwritten = overwritten || said.input_overwritten;
    trouble_.depth = std::min(trouble_.depth, said.depth);
  }
  link_->clear_alerts(senders);

  if (!unanimous && !message.starts_with("rank ")) message = concatenate("rank ", witness, ": ", message);
  if (overwritten && !believed->input_overwritten) message += "; the input was overwritten";
  Error::Details details;
  details.code = believed->code;
  details.input_overwritten = overwritten;
  details.bytes_needed = believed->bytes_needed;
  details.bytes_available = believed->bytes_available;
  details.leading_minor = believed->leading_minor;
  details.metric_condition = believed->metric_condition;
  if (details.code == ErrorCode::check_failed) details.refused = own.refused;
  trouble_.verdict = own.plain_error ? std::make_exception_ptr(Error(details, message)) : thrown;
}

}  // namespace eig::impl
