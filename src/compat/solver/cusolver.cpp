// A query for a call that the solver will take reports a token size, because cuSOLVER's workspace is several
// times the matrix. If cuSOLVER gets that call after all, it is lent a workspace.
#include "compat/solver/cusolver.hpp"

#ifdef EIGMG_WITH_CUSOLVER

#include <cusolverDn.h>

#include <cmath>

#include "compat/cusolver_entry.h"
#include "compat/solver/policy.hpp"
#include "compat/solver/rules.hpp"
#include "compat/solver/whole.hpp"
#include "device/cuda/gpu.hpp"
#include "plan/settings.hpp"

namespace eig::compat {

namespace {

using impl::check;

// The solver runs well in this much free memory, beside room for a copy of each matrix.
constexpr double kSpareBytes = 1 << 30;

cusolverStatus_t status_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::not_finite:
    case ErrorCode::overflow:
    case ErrorCode::no_convergence:
    case ErrorCode::check_failed:
    case ErrorCode::not_positive_definite:
      return CUSOLVER_STATUS_SUCCESS;  // As in cuSOLVER, `info` alone tells of these.
    case ErrorCode::device_memory:
    case ErrorCode::host_memory:
    case ErrorCode::disk_space:
      return CUSOLVER_STATUS_ALLOC_FAILED;
    default:
      return CUSOLVER_STATUS_EXECUTION_FAILED;
  }
}

class CusolverCall {
 public:
  explicit CusolverCall(const Arguments& call)
      : call_(call),
        given_(*call.array<eigmg_cusolver_call>("cusolver")),
        stream_(static_cast<cudaStream_t>(given_.stream)) {}

  eigmg_answer answer_query() {
    try {
      return choose_options() ? EIGMG_NO_SOLVE : EIGMG_FORWARD;
    } catch (...) {
      return EIGMG_FORWARD;  // The call itself will name the cause.
    }
  }

  eigmg_answer answer_call() {
    try {
      return solve_or_hand_back();
    } catch (...) {
      report_failure(current_error());
      return EIGMG_SOLVED;
    }
  }

 private:
  eigmg_answer solve_or_hand_back() {
    std::optional<std::vector<double>> values;
    try {
      if (const std::optional<Options> options = choose_options())
        values = solve_whole(call_, *options, DeviceStream{device_, stream_});
    } catch (...) {
      const Error error = current_error();
      if (error.input_overwritten() || error.code() == ErrorCode::not_positive_definite || !needed()) throw;
      say_forwarded(call_, error);
      try {
        return hand_back();
      } catch (const Error&) {
        throw Error(error);  // The first cause is the one that the caller can act on.
      }
    }
    if (!values) return hand_back();
    deliver(*values, 0);
    call_.set_integer("m", std::ssize(*values));
    return EIGMG_SOLVED;
  }

  // Returns nothing for a call that is cuSOLVER's. That includes an illegal one, which it reports itself.
  std::optional<Options> choose_options() {
    const Index least = std::max<Index>(eigmg_least_order(EIGMG_CUSOLVER, true), 1);
    if (call_.n() < least || call_.integer("batch", 1) != 1 || has_null_bound() ||
        first_illegal(call_) != nullptr || is_captured())
      return std::nullopt;
    Options options = environment_options(call_);
    if (impl::choose_gpus(options.details().placement).empty()) return std::nullopt;
    check(cudaGetDevice(&device_), "cudaGetDevice");
    if (!options.details().placement.devices.empty()) return options;
    if (!options.details().device_memory && is_better_off_in_callers_memory()) {
      if (!given_.is_query)
        say_forwarded(call_, {ErrorCode::device_memory, "little of the GPU's memory is free"});
      return std::nullopt;
    }
    return options.devices({device_});
  }

  [[nodiscard]] bool has_null_bound() const {
    return call_.range() == 'V' && (call_.array("vl") == nullptr || call_.array("vu") == nullptr);
  }

  // A solve waits for the device, which a graph cannot record.
  [[nodiscard]] bool is_captured() const {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (cudaStreamIsCapturing(stream_, &capture) == cudaSuccess)
      return capture != cudaStreamCaptureStatusNone;
    cudaGetLastError();
    return true;
  }

  // A framework's pool may hold nearly all of a card. cuSOLVER's workspace can come from that pool, and the
  // solver's memory cannot.
  [[nodiscard]] bool is_better_off_in_callers_memory() const {
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    const double matrices = (call_.has("b") ? 2 : 1) * std::pow(call_.n(), 2) *
                            call_.with_type([]<class T>(T) { return double{sizeof(T)}; });
    if (static_cast<double>(free) >= matrices + kSpareBytes) return false;
    const std::optional<eigmg_workspace> work = needed();
    if (!work) return false;
    if (!given_.is_query) return caller_has(*work);
    // A framework keeps the input beside the copy that it passes.
    return 2 * matrices + static_cast<double>(work->device_bytes) < static_cast<double>(total);
  }

  // Returns the sizes of cuSOLVER's workspace, or nothing if it cannot take the problem.
  [[nodiscard]] std::optional<eigmg_workspace> needed() const {
    eigmg_workspace work{};
    return given_.measure(call_.call().arguments, &work) ? std::optional(work) : std::nullopt;
  }

  [[nodiscard]] bool caller_has(const eigmg_workspace& work) const {
    return given_.work.device_bytes >= work.device_bytes && given_.work.host_bytes >= work.host_bytes;
  }

  eigmg_answer hand_back() {
    std::optional<eigmg_workspace> work = needed();
    if (!work || caller_has(*work)) return EIGMG_FORWARD;
    if (is_captured()) {
      impl::fail(ErrorCode::invalid_argument,
                 "a stream capture needs cuSOLVER's whole workspace; ask for its size during the capture");
    }
    check(cudaMalloc(&work->device, work->device_bytes), "cudaMalloc of cuSOLVER's workspace");
    const std::unique_ptr<void, decltype(&cudaFree)> on_device(work->device, cudaFree);
    std::vector<std::byte> on_host(work->host_bytes);
    work->host = on_host.data();
    given_.status = given_.forward(call_.call().arguments, &*work, given_.info);
    if (cudaStreamSynchronize(stream_) != cudaSuccess) given_.status = CUSOLVER_STATUS_EXECUTION_FAILED;
    return EIGMG_NO_SOLVE;
  }

  // Writes W and `info` in the order of the caller's stream.
  void deliver(const std::vector<double>& values, int info) const {
    const auto upload = [&](void* to, const void* from, std::size_t bytes) {
      if (to == nullptr || bytes == 0) return;
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "cudaMemcpyAsync");
      check(cudaStreamSynchronize(stream_), "the caller's stream");
    };
    call_.with_type([&]<class T>(T) {
      const std::vector<Real<T>> rounded(values.begin(), values.end());
      upload(call_.array("w"), rounded.data(), rounded.size() * sizeof(Real<T>));
    });
    upload(given_.info, &info, sizeof info);
  }

  // The eigenvalues become NaN, because CuPy by default does not look at `info`.
  void report_failure(const Error& error) {
    const bool is_indefinite = error.code() == ErrorCode::not_positive_definite;
    if (!is_indefinite) say_failed(call_, error);
    given_.status = status_for(error.code());
    call_.set_integer("m", 0);
    try {
      if (is_captured()) return;
      deliver(std::vector<double>(static_cast<std::size_t>(call_.room()), NAN),
              is_indefinite ? static_cast<int>(call_.n() + error.leading_minor()) : 1);
    } catch (...) {
      if (given_.status == CUSOLVER_STATUS_SUCCESS) given_.status = CUSOLVER_STATUS_EXECUTION_FAILED;
    }
  }

  const Arguments& call_;
  eigmg_cusolver_call& given_;
  cudaStream_t stream_;
  int device_ = 0;  // cuSOLVER works on the current device.
};

}  // namespace

eigmg_answer answer_for_cusolver(const Arguments& call) noexcept {
  CusolverCall judged(call);
  return call.array<eigmg_cusolver_call>("cusolver")->is_query ? judged.answer_query() : judged.answer_call();
}

}  // namespace eig::compat

#endif
