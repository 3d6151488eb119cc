// The solver behind libeigmg_lapack, libeigmg_magma and libeigmg_cusolver.
#ifdef EIGMG_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "compat/solver/cusolver.hpp"
#include "compat/solver/policy.hpp"
#include "compat/solver/rules.hpp"
#include "compat/solver/whole.hpp"
#include "eig/magma/magma_v2.h"

namespace eig::compat {

namespace {

#ifdef EIGMG_WITH_CUDA
int current_gpu() {
  int ordinal = 0;
  return cudaGetDevice(&ordinal) == cudaSuccess ? ordinal : 0;
}

// A failure is read back, so that the program does not take it for its own.
bool select_gpu(int ordinal) {
  if (cudaSetDevice(ordinal) == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}
#else
int current_gpu() { return 0; }
bool select_gpu(int /*ordinal*/) { return false; }
#endif

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Follows what MAGMA's caller says about devices, unless the environment overrides it.
void place(Options& options, Index gpus) {
  if (gpus < 1 || gpus > std::numeric_limits<int>::max())
    throw Error(ErrorCode::invalid_argument, "ngpu cannot be " + std::to_string(gpus));
  for (const char* name : {"EIGMG_NGPU", "EIGMG_DEVICES", "EIGMG_RANKS"}) {
    if (!variable(name).empty()) return;
  }
  if (variable("EIGMG_BACKEND") == "cpu") {
    options.ranks(static_cast<int>(gpus));
  } else if (gpus > 1) {
    options.gpus(static_cast<int>(gpus));
  } else if (gpu_count() > 0 && current_gpu() != 0) {
    options.devices({current_gpu()});
  }
}

// Returns the number of eigenpairs.
Index solve(const Arguments& call) {
  if (call.n() == 0) return 0;
  Options options = environment_options(call);
  if (call.is_magma()) place(options, call.integer("ngpu", 1));
  const std::vector<double> values = solve_whole(call, options);
  call.with_type([&]<class T>(T) { std::ranges::copy(values, call.array<Real<T>>("w")); });
  return std::ssize(values);
}

void report_success(const Arguments& call, Index count) {
  call.set_integer("info", 0);
  call.set_integer("m", count);
  if (!call.vectors()) return;
  call.fill_integers("ifail", count, 0);
  // LAPACK sets the supports only for the whole spectrum, and some callers pass a shorter array otherwise.
  for (Index j = 0; j < count && count == call.n() && call.range() != 'V'; ++j) {
    call.set_integer("isuppz", 1, 2 * j);
    call.set_integer("isuppz", count, 2 * j + 1);
  }
}

Index magma_info(ErrorCode code) {
  switch (code) {
    case ErrorCode::no_convergence:
    case ErrorCode::check_failed:
      return 1;
    case ErrorCode::invalid_argument:
    case ErrorCode::no_device:
      return MAGMA_ERR_ILLEGAL_VALUE;
    case ErrorCode::host_memory:
      return MAGMA_ERR_HOST_ALLOC;
    case ErrorCode::device_memory:
      return MAGMA_ERR_DEVICE_ALLOC;
    case ErrorCode::not_finite:
      return MAGMA_ERR_NAN;
    default:
      return MAGMA_ERR_UNKNOWN;
  }
}

// The eigenvalues become NaN, for callers that do not look at `info`.
void report_failure(const Arguments& call, const Error& error) {
  call.set_integer("m", 0);
  if (error.code() == ErrorCode::not_positive_definite)
    return call.set_integer("info", call.n() + error.leading_minor());
  say_failed(call, error);
  call.set_integer("info", call.is_magma() ? magma_info(error.code()) : 1);
  if (call.vectors()) call.set_integer("ifail", 1);
  // Only a call for the whole spectrum is sure to have space for more than one eigenvalue.
  call.fill_reals("w", call.range() == 'A' ? call.n() : 1, NAN);
}

// Argument numbers count from 1, and leave out MAGMA's ngpu.
eigmg_answer refuse(const Arguments& call, const char* name) {
  call.set_integer("info", -(call.place(name) + (call.has("ngpu") ? 0 : 1)));
  return EIGMG_ILLEGAL;
}

eigmg_answer answer(const eigmg_call* given) noexcept {
  const Arguments call(*given);
#ifdef EIGMG_WITH_CUSOLVER
  if (given->routine->dialect == EIGMG_CUSOLVER) return answer_for_cusolver(call);
#endif
  const bool can_forward = given->replaced != nullptr && work_is_countable(call);
  if (can_forward && !is_worth_taking(call, std::max<Index>(call.n(), 0))) return EIGMG_FORWARD;
  if (const char* const illegal = first_illegal(call)) return refuse(call, illegal);
  // The workspace must serve the replaced routine too, which may yet get the call.
  if (can_forward && call.is_query() && has_tuned_workspace(call)) return EIGMG_FORWARD;
  report_sizes(call);
  if (call.is_query()) {
    call.set_integer("info", 0);
    return EIGMG_NO_SOLVE;
  }
  if (const char* const length = first_short_length(call))
    return can_forward ? EIGMG_FORWARD : refuse(call, length);

  try {
    report_success(call, solve(call));
  } catch (...) {
    const Error error = current_error();
    if (can_forward && can_be_retried(error)) {
      say_forwarded(call, error);
      return EIGMG_FORWARD;
    }
    report_failure(call, error);
  }
  return call.n() > 0 ? EIGMG_SOLVED : EIGMG_NO_SOLVE;
}

void print_system() noexcept {
  try {
    std::fputs(describe_system().c_str(), stdout);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "eigmg: magma_print_environment failed: %s\n", error.what());
  }
}

}  // namespace

extern "C" EIGMG_EXPORT const struct eigmg_entries eigmg_entries {
  answer, print_system, gpu_count, current_gpu, select_gpu
};

}  // namespace eig::compat
