#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "backend/by_type.hpp"
#include "backend/cuda/cuda_device.hpp"
#include "dist/processes.hpp"
#include "dist/seating.hpp"
#include "driver/checking.hpp"
#include "driver/collective.hpp"
#include "driver/solve.hpp"

namespace eig {

namespace {

using impl::fail;

impl::TeamSpec place_threads(const Options::Details& options) {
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

impl::TeamSpec place_processes(const Options::Details& options) {
  impl::require_same_options(options);
  if (const int count = options.processes->ranks(); options.ranks.value_or(count) != count) {
    fail(ErrorCode::invalid_argument, "ranks is ", *options.ranks,
         ", but each process is one rank and there are ", count);
  }
  Options::Details alone = options;
  if (alone.ranks) alone.ranks = 1;
  std::vector<int> candidates = place_threads(alone).gpus;
  if (options.devices.empty() && !candidates.empty()) {
    candidates.resize(static_cast<std::size_t>(impl::count_gpus().count));
    std::iota(candidates.begin(), candidates.end(), 0);
  }
  impl::TeamSpec spec = impl::seat_processes(options.processes, candidates, options.over_nccl);
  spec.checked_seed = options.checked_seed;
  return spec;
}

// `work` returns the call's outcome. With processes, all ranks get one or none does.
template <class Work>
auto call(const Options& options, const impl::Signature& signature, const Work& work) {
  std::optional<decltype(work())> outcome;
  impl::together(options.details(), [&] {
    signature.admit(options.details());
    outcome = work();
  });
  return *outcome;
}

void log_if_asked(Index n, char precision, const Result& result) {
  const char* const wanted = std::getenv("EIGMG_LOG");
  if (wanted == nullptr || *wanted == '\0' || std::string_view(wanted) == "0") return;
  const std::string line = impl::concatenate(
      "eigmg: n=", n, " precision=", precision,
      " backend=", result.backend() == Backend::cuda ? "cuda" : "cpu", " ranks=", result.ranks(),
      " reduction=", result.reduction() == Reduction::two_stage ? "two-stage" : "one-stage",
      " seconds=", result.seconds(), result.handed_off() ? " handed_off=1" : "",
      result.metric_condition() ? impl::concatenate(" metric_condition=", *result.metric_condition()) : "",
      '\n');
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
// A forked child may inherit a solver in mid-call. Destroying that would wait for threads that it lacks.
Solver::~Solver() {
  if (state_ && state_->busy) static_cast<void>(state_.release());
}

void Solver::configure(const Options& given) {
  if (state_) State::claim(state_);
  const Options options = state_ ? impl::on_processes(given, state_->spec.processes) : given;
  const Options::Details& details = options.details();
  std::unique_ptr<State> fresh;
  impl::together(details, [&] {
    const impl::TeamSpec spec = details.processes ? place_processes(details) : place_threads(details);
    if (!state_ || state_->spec != spec) fresh = std::make_unique<State>(spec);
  });
  if (fresh) state_ = std::move(fresh);
  state_->options = options;
}

template <Scalar T>
Result Solver::solve(const Input<T>& a, const Output<T>& u) {
  const auto state = State::claim(state_);
  Result result = call(state->options, impl::Signature("solve", a).add(u),
                       [&] { return impl::solve(state->crew, state->options, a, u); });
  if (!state->spec.processes || state->spec.processes->rank() == 0)
    log_if_asked(a.size(), impl::by_type<impl::Own<T>>('s', 'd', 'c', 'z'), result);
  return result;
}

template <Scalar T>
Accuracy Solver::check(const Input<T>& a, std::span<const double> values, const Input<T>& u) {
  const auto state = State::claim(state_);
  return call(state->options, impl::Signature("check", a).add("U", u, std::ssize(values)),
              [&] { return impl::check_pairs(state->crew, state->options, a, values, u); });
}

template <Scalar T>
Estimate Solver::plan(const Input<T>& a, const Output<T>& u) {
  const auto state = State::claim(state_);
  return call(state->options, impl::Signature("plan", a).add(u),
              [&] { return impl::estimate(state->crew, state->options, a, u); });
}

#define EIG_SOLVER_FOR(T)                                            \
  template Result Solver::solve(const Input<T>&, const Output<T>&);  \
  template Estimate Solver::plan(const Input<T>&, const Output<T>&); \
  template Accuracy Solver::check(const Input<T>&, std::span<const double>, const Input<T>&);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_SOLVER_FOR)

}  // namespace eig
