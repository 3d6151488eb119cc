#include <cstdio>
#include <cstdlib>

#include "api/matrix.hpp"
#include "api/option_table.hpp"
#include "call/agreement.hpp"
#include "call/checkpoint_call.hpp"
#include "call/metric_call.hpp"
#include "dist/link_test.hpp"
#include "eig/eig.hpp"

namespace eig {

namespace {

using impl::fail;

impl::Operands operands_of(impl::Operands operands, const impl::Operands& outputs) {
  operands.u = outputs.u;
  operands.factor = outputs.factor;
  operands.functions = outputs.functions;
  operands.u.rows = operands.a.rows;
  operands.factor.upper = operands.b.upper;
  const auto make_square = [n = operands.a.rows](impl::MatrixRef& matrix) {
    matrix.rows = n;
    matrix.columns = std::min(matrix.columns, n);
  };
  make_square(operands.factor);
  for (impl::MatrixFunction& function : operands.functions) make_square(function.matrix);
  return operands;
}

// A call on B alone has it in the place of A.
impl::Operands metric_alone(const impl::Operands& b) {
  if (b.form) fail(ErrorCode::invalid_argument, "B cannot have a metric of its own");
  impl::Operands operands{.a = b.a};
  operands.a.name = "B";
  return operands;
}

void log_if_asked(Index n, char precision, const std::string& routine, const Result& result) {
  const char* const wanted = std::getenv("EIGMG_LOG");
  if (wanted == nullptr || *wanted == '\0' || std::string_view(wanted) == "0") return;
  const std::string line = impl::concatenate(
      "eigmg: n=", n, " precision=", precision,
      " backend=", result.backend() == Backend::cuda ? "cuda" : "cpu", " ranks=", result.ranks(),
      " reduction=", result.reduction() == Reduction::two_stage ? "two-stage" : "one-stage",
      " seconds=", result.seconds(), result.handed_off() ? " handed_off=1" : "",
      result.metric_condition() ? impl::concatenate(" metric_condition=", *result.metric_condition()) : "",
      result.dropped() > 0 ? impl::concatenate(" dropped=", result.dropped()) : "",
      result.resumed_from() > 0 ? impl::concatenate(" resumed_from=", result.resumed_from()) : "",
      routine.empty() ? "" : " routine=", routine, '\n');
  std::fputs(line.c_str(), stderr);
}

}  // namespace

struct Solver::State {
  std::shared_ptr<impl::HostGroup> group;
  std::unique_ptr<impl::Context> context;
  Options options;
  std::atomic<bool> busy = false;

  // Holds the state for one call, and so refuses a call from a callback or from a second thread.
  static auto claim(const std::unique_ptr<State>& state) {
    if (!state) fail(ErrorCode::invalid_argument, "this solver has been moved from");
    if (state->busy.exchange(true)) fail(ErrorCode::invalid_argument, "this solver is already in use");
    const auto release = [](State* claimed) { claimed->busy = false; };
    return std::unique_ptr<State, decltype(release)>(state.get(), release);
  }

  // Returns work(call). Either all processes get their outcome, or none does.
  template <class Work>
  auto call(const char* name, impl::ScalarType type, impl::Operands operands, const Work& work) {
    const impl::Call call{*context, options.details(), type, std::move(operands)};
    std::optional<decltype(work(call))> outcome;
    group->run_collectively([&] {
      impl::admit(name, call);
      outcome = work(call);
    });
    return *outcome;
  }
};

Solver::Solver(const Options& options) : Solver(options, Processes()) {}
Solver::Solver(const Options& options, const Processes& processes) : state_(std::make_unique<State>()) {
  state_->group = processes.details().group;
  configure(options);
}
Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;
// A forked child may inherit a solver in mid-call. Destroying that would wait for threads that it lacks.
Solver::~Solver() {
  if (state_ && state_->busy) static_cast<void>(state_.release());
}

void Solver::configure(const Options& options) {
  if (!state_) {  // This gives new life to a solver that has been moved from.
    *this = Solver(options);
    return;
  }
  const auto state = State::claim(state_);
  impl::HostGroup& group = *state->group;
  std::unique_ptr<impl::Context> fresh;
  group.run_collectively([&] {
    group.require_same(impl::describe_shared_options(options));
    impl::Placement placement = group.place(options.details().placement);
    if (!state->context || state->context->placement() != placement)
      fresh = std::make_unique<impl::Context>(state->group, std::move(placement));
  });
  if (fresh) state->context = std::move(fresh);
  state->options = options;
}

template <Scalar T>
Result Solver::solve(const Input<T>& a, const Output<T>& u) {
  const auto state = State::claim(state_);
  Result result = state->call("solve", impl::kScalarType<T>, operands_of(a.details(), u.details()),
                              impl::solve_with_checkpoint);
  if (state->group->process() == 0)
    log_if_asked(a.size(), impl::kScalarType<T>.choose('s', 'd', 'c', 'z'), state->options.details().routine,
                 result);
  return result;
}

template <Scalar T>
FactoredMetric<T> Solver::factor(const Input<T>& b) {
  return FactoredMetric<T>({State::claim(state_)->call("factor", impl::kScalarType<T>,
                                                       metric_alone(b.details()), impl::factor_metric)});
}

template <Scalar T>
Result Solver::cholesky(const Input<T>& b, const Output<T>& array) {
  impl::Operands operands = operands_of(metric_alone(b.details()), Output<T>().with_factor(array).details());
  operands.factor.upper = operands.a.upper;
  return State::claim(state_)->call("factor", impl::kScalarType<T>, operands, impl::write_factor);
}

template <Scalar T>
Accuracy Solver::check(const Input<T>& a, std::span<const double> values, const Input<T>& u) {
  impl::Operands operands = a.details();
  operands.u = u.details().a;
  operands.u.columns = std::ssize(values);
  return State::claim(state_)->call(
      "check", impl::kScalarType<T>, std::move(operands),
      [&](const impl::Call& call) { return impl::check_under_threshold(call, values); });
}

template <Scalar T>
Estimate Solver::plan(const Input<T>& a, const Output<T>& u) {
  return State::claim(state_)->call("plan", impl::kScalarType<T>, operands_of(a.details(), u.details()),
                                    impl::estimate_under_threshold);
}

int Solver::ranks() const { return State::claim(state_)->context->placement().size(); }

std::string_view Solver::transport() const {
  const auto state = State::claim(state_);
  const impl::Placement& placement = state->context->placement();
  if (placement.size() == 1) return "none";
  if (placement.uses_nccl) return "nccl";
  return state->group->processes() > 1 ? "mpi" : "copies";
}

std::vector<LinkTest> Solver::test_links(std::optional<int> root) {
  const auto state = State::claim(state_);
  impl::Context& context = *state->context;
  const Index bytes = context.on_gpu() ? impl::kGpuLinkTestBytes : impl::kCpuLinkTestBytes;
  std::vector<LinkTest> found;
  state->group->run_collectively([&] {
    state->group->require_same(impl::concatenate("call = test_links\nroot = ", root.value_or(-1), '\n'));
    if (root && (*root < 0 || *root >= context.placement().size()))
      fail(ErrorCode::invalid_argument, "there is no rank ", *root, " among ", context.placement().size());
    std::vector<impl::Memory> buffers(static_cast<std::size_t>(context.local_ranks()));
    for (int local = 0; impl::Memory & buffer : buffers) buffer = context.device(local++).allocate(bytes);
    context.run([&](impl::Rank& rank) {
      const impl::Vector<std::byte> buffer{buffers[rank.local].get(), bytes};
      const std::vector<impl::LinkTrial> trials =
          impl::try_links(rank.communicator, buffer.as<double>(), root);
      for (int to = 0; to < rank.count && rank.local == 0; ++to) {
        const impl::LinkTrial& trial = impl::host_view(trials)[to];
        if (to != root) found.push_back({to, static_cast<double>(bytes) / trial.seconds, trial.wrong});
      }
    });
  });
  return found;
}

void remove_checkpoint(const Options& options, const Processes& processes) {
  impl::HostGroup& group = *processes.details().group;
  group.run_collectively([&] { impl::remove_checkpoint(group, options.details()); });
}

#define EIG_SOLVER_FOR(T)                                              \
  template Result Solver::solve(const Input<T>&, const Output<T>&);    \
  template FactoredMetric<T> Solver::factor(const Input<T>&);          \
  template Result Solver::cholesky(const Input<T>&, const Output<T>&); \
  template Estimate Solver::plan(const Input<T>&, const Output<T>&);   \
  template Accuracy Solver::check(const Input<T>&, std::span<const double>, const Input<T>&);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_SOLVER_FOR)

}  // namespace eig
