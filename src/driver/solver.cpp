#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "backend/by_type.hpp"
#include "backend/cuda/cuda_device.hpp"
#include "driver/solve.hpp"

namespace eig {

namespace {

using impl::fail;

impl::TeamSpec place_ranks(const Options::Details& options) {
  const bool wants_cuda = options.backend == Backend::cuda || !options.devices.empty();
  const bool wants_cpu = options.backend == Backend::cpu || (!wants_cuda && options.ranks);
  if (wants_cuda && wants_cpu)
    fail(ErrorCode::invalid_argument, "ngpu and devices are for the CUDA backend; on the CPU, give ranks");
  if (wants_cuda && options.ranks.value_or(1) > 1) {
    fail(ErrorCode::invalid_argument, "ranks is for the CPU backend; on GPUs, give ngpu or devices");
  }
  impl::TeamSpec spec{.cpu_ranks = options.ranks.value_or(1), .checked_seed = options.checked_seed};
  if (wants_cpu) return spec;

  const impl::GpuCensus gpus = impl::count_gpus();
  if (gpus.count == 0 && !wants_cuda) return spec;
  spec.gpus = options.devices.empty() ? std::vector{0} : options.devices;
  const int last = *std::max_element(spec.gpus.begin(), spec.gpus.end());
  if (last >= gpus.count) {
    fail(ErrorCode::no_device, "GPU ", last, " was asked for, but this machine has ", gpus.count,
         gpus.count == 1 ? " GPU" : " GPUs", gpus.count == 0 ? ": " : "", gpus.why_none);
  }
  return spec;
}

void log_if_asked(Index n, char precision, const Result& result) {
  const char* const wanted = std::getenv("EIGMG_LOG");
  if (wanted == nullptr || *wanted == '\0' || std::string_view(wanted) == "0") return;
  const std::string line = impl::concatenate(
      "eigmg: n=", n, " precision=", precision,
      " backend=", result.backend() == Backend::cuda ? "cuda" : "cpu", " ranks=", result.ranks(),
      " reduction=", result.reduction() == Reduction::two_stage ? "two-stage" : "one-stage",
      " seconds=", result.seconds(), '\n');
  std::fputs(line.c_str(), stderr);
}

}  // namespace

struct Solver::State {
  explicit State(const impl::TeamSpec& placed) : spec(placed), team(impl::make_team(placed)), crew(*team) {}

  impl::TeamSpec spec;
  std::unique_ptr<impl::Team> team;
  impl::Crew crew;
  Options options;
  std::atomic<bool> busy = false;

  // Holds the state for one call, and so refuses a call from a callback or from a second thread.
  static auto claim(const std::unique_ptr<State>& state) {
    if (!state) fail(ErrorCode::invalid_argument, "this solver has been moved from");
    if (state->busy.exchange(true)) fail(ErrorCode::invalid_argument, "this solver is already in use");
    const auto release = [](State* claimed) { claimed->busy = false; };
    return std::unique_ptr<State, decltype(release)>(state.get(), release);
  }
};

Solver::Solver(const Options& options) { configure(options); }
Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;
Solver::~Solver() = default;

void Solver::configure(const Options& options) {
  if (state_) State::claim(state_);
  const impl::TeamSpec spec = place_ranks(options.details());
  if (!state_ || state_->spec != spec) state_ = std::make_unique<State>(spec);
  state_->options = options;
}

template <Scalar T>
Result Solver::solve(const Input<T>& a, const Output<T>& u) {
  const auto state = State::claim(state_);
  Result result = impl::solve(state->crew, state->options, a, u);
  log_if_asked(a.size(), impl::by_type<impl::Own<T>>('s', 'd', 'c', 'z'), result);
  return result;
}

template <Scalar T>
Accuracy Solver::check(const Input<T>& a, std::span<const double> values, const Input<T>& u) {
  const auto state = State::claim(state_);
  return impl::check_pairs(state->crew, state->options, a, values, u);
}

template <Scalar T>
Estimate Solver::plan(const Input<T>& a, const Output<T>& u) {
  const auto state = State::claim(state_);
  return impl::estimate(state->crew, state->options, a, u);
}

#define EIG_SOLVER_FOR(T)                                            \
  template Result Solver::solve(const Input<T>&, const Output<T>&);  \
  template Estimate Solver::plan(const Input<T>&, const Output<T>&); \
  template Accuracy Solver::check(const Input<T>&, std::span<const double>, const Input<T>&);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_SOLVER_FOR)

}  // namespace eig
