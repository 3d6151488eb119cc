#include "common/settings.hpp"

#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "common/blas_threads.hpp"
#include "common/launch.hpp"
#include "common/progress.hpp"
#include "common/signals.hpp"

namespace eig::program {

namespace {

// The loader calls what is in this section before any library's constructor.
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto* kBeforeLibraries = fit_blas_threads;

Status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::check_failed:
    case ErrorCode::no_convergence:
      return kWrongResult;
    case ErrorCode::invalid_argument:
    case ErrorCode::not_finite:
    case ErrorCode::overflow:
    case ErrorCode::not_positive_definite:
      return kBadInput;
    case ErrorCode::no_device:
    case ErrorCode::device_memory:
    case ErrorCode::host_memory:
    case ErrorCode::disk_space:
      return kNoRoom;
    default:
      return kFault;
  }
}

std::optional<Failure> catch_failure(const std::function<void()>& body) {
  try {
    processes().run_collectively(body);
    return std::nullopt;
  } catch (const Error& error) {
    Failure failure{status_of(error.code()), error.what()};
    if (error.refused() != nullptr) failure.refused = *error.refused();
    failure.metric_condition = error.metric_condition();
    return failure;
  } catch (const std::bad_alloc&) {
    return Failure{kNoRoom, "not enough memory on the host"};
  } catch (const std::exception& error) {
    return Failure{kFault, error.what()};
  }
}

}  // namespace

std::string variable_of(const std::string& option) {
  std::string variable = "EIGMG_";
  for (const char c : option) variable += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return variable;
}

std::optional<std::string> Settings::find(const std::string& name) const {
  if (const auto flag = given.find(name); flag != given.end()) return flag->second;
  const char* text = std::getenv(variable_of(name).c_str());
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

Options Settings::options() const {
  Options options = Options::from_environment();
  if (!find("check")) options.check(true);
  for (const auto& [name, text] : given) options.set(name, text);
  return options.progress([](const Progress& progress) {
    progress_display().show("", progress.stage(), progress.fraction());
    return !OrderlyStop::is_requested();
  });
}

std::optional<Failure> attempt(const char* program, const std::function<void()>& body) {
  std::optional<Failure> failure = catch_failure(body);
  progress_display().clear();
  if (failure) std::cerr << program << ": " << failure->cause << '\n';
  return failure;
}

int run_program(const char* program, int argc, const char* const* argv, const std::function<Status()>& body) {
  stop_on_signals(program);
  Status status = kSuccess;
  std::optional<Failure> failure = attempt(program, [&] { join_launched(argc, argv); });
  if (!failure) failure = attempt(program, [&] { status = body(); });
  if (failure) status = failure->status;

  const bool written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
  if (!written) std::cerr << program << ": cannot write to standard output\n";
  leave_launched();
  if (status != kSuccess) OrderlyStop::finish();
  return status == kSuccess && !written ? kFault : status;
}

}  // namespace eig::program
