#include "compat/solver/policy.hpp"

#include <atomic>
#include <cstdio>

#include "core/error.hpp"
#include "plan/settings.hpp"

namespace eig::compat {

bool is_worth_taking(const Arguments& call, Index n) {
  const auto is_large = [&](bool on_gpu) {
    return n >= eigmg_least_order(call.call().routine->dialect, on_gpu);
  };
  const char* const backend = std::getenv("EIGMG_BACKEND");
  const bool may_use_gpu = backend == nullptr || std::string_view(backend) != "cpu";
  return is_large(false) || (is_large(true) && may_use_gpu && gpu_count() > 0);
}

Options environment_options(const Arguments& call) {
  if (eigmg_least_order(EIGMG_LAPACK, true) < 0) {
    impl::fail(ErrorCode::invalid_argument, "EIGMG_MIN_N takes a whole number from 0, not \"",
               std::getenv("EIGMG_MIN_N"), '"');
  }
  Options::Details details = Options::from_environment().select_all().metric_threshold(0).details();
  details.accepts_singular_metric = true;
  details.routine = call.routine();
  return Options(details);
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    // Nothing says how far the solve had come.
    return {{.code = ErrorCode::host_memory, .input_overwritten = true}, "not enough memory on the host"};
  } catch (const std::exception& error) {
    return {ErrorCode::internal, error.what()};
  }
}

bool can_be_retried(const Error& error) {
  const ErrorCode code = error.code();
  return !error.input_overwritten() && (code == ErrorCode::host_memory || code == ErrorCode::device_memory ||
                                        code == ErrorCode::disk_space || code == ErrorCode::no_device);
}

void say_failed(const Arguments& call, const Error& error) {
  std::fprintf(stderr, "eigmg: %s failed: %s\n", call.routine(), error.what());
}

void say_forwarded(const Arguments& call, const Error& error) {
  static std::atomic_flag has_spoken;
  if (!has_spoken.test_and_set())
    std::fprintf(stderr, "eigmg: %s goes to the replaced library: %s\n", call.routine(), error.what());
}

}  // namespace eig::compat
