#include "driver/solve.hpp"

#include "backend/entrywise.hpp"
#include "backend/host.hpp"
#include "divide/merge_tree.hpp"
#include "driver/endpoint.hpp"
#include "driver/forecast.hpp"
#include "driver/pipeline.hpp"
#include "driver/selection.hpp"
#include "verify/full_check.hpp"

namespace eig::impl {

namespace {

// Doubles that a rank keeps on the host for each row of A, beside the tree: T, the spectrum, the checks'
// sums.
constexpr Index kHostDoublesPerRow = 32;

template <class T>
CheckShape plan_check(Index n, Index m, const Machine& machine, Index budget) {
  const CheckShape shape =
      fit_check<T>({.n = n, .m = m, .ranks = machine.ranks, .wide = machine.fast_fp64}, budget);
  if (check_bytes<T>(shape) > machine.device_budget) machine.refuse(check_bytes<T>(shape));
  return shape;
}

template <class T>
Accuracy run_check(Crew::Member& member, const CheckShape& shape, const Endpoint<T>& a, const Endpoint<T>& u,
                   std::span<const double> values, std::optional<double> norm, double tolerance) {
  FullCheck<T> check(member.allocate(check_bytes<T>(shape)), shape);
  member.rank.queue.synchronize();
  member.rank.communicator.meet();
  const auto a_source = a.open_source(member.staging), u_source = u.open_source(member.staging);
  return check.run(member.rank, {*a_source, shape.n, a.upper}, *u_source, values, norm, tolerance);
}

template <class T>
class Call {
 public:
  Call(Crew& crew, const Options::Details& options, Index n, Endpoint<T> a, Endpoint<T> original,
       Endpoint<T> u)
      : crew_(crew),
        options_(options),
        a_(std::move(a)),
        u_(std::move(u)),
        checked_a_(std::move(original)),
        checked_u_(u_),
        findings_(crew.size()) {
    const std::optional<Range> selected = selected_in_advance(options.selection, n);
    problem_ = {.n = n,
                .entry_bytes = kBytes<T>,
                .is_complex = kIsComplex<T>,
                .upper = a_.upper,
                .vectors = u_.place != Place::nowhere};
    if (problem_.vectors) problem_.most_vectors = selected ? selected->size() : n;
    if (u_.is_array()) {
      if (selected) check_room(*selected, u_.array.columns);
      problem_.most_vectors = lesser(problem_.most_vectors, u_.array.columns);
    }
    checking_ = options.check && problem_.vectors;
    for (const Endpoint<T>* end : {&a_, &u_, &checked_a_}) end->make_ready(crew.on_gpu());
    result_.backend = crew.on_gpu() ? Backend::cuda : Backend::cpu;
  }

  Result run() {
    try {
      reserve_host();
      crew_.run(options_, [&](Crew::Member& member) { solve_on(member); });
      summarize();
      if (checking_) check_fully();
      findings_.front().meter.finish();
      return Result(result_);
    } catch (const Error& error) {
      if (typeid(error) != typeid(Error)) throw;  // A callback's own type.
      Error::Details details = error.details();
      for (const Findings& rank : findings_) details.input_overwritten |= rank.delivering && a_.overlaps(u_);
      if (error.code() == ErrorCode::check_failed) {
        if (!result_.accuracy) summarize();
        details.refused = std::make_shared<const Result>(result_);
      }
      throw Error(details,
                  concatenate(error.what(), details.input_overwritten ? "; the input was overwritten" : ""));
    }
  }

 private:
  // The full check needs a copy of A if U replaces it, and one of U if that goes to a callback.
  void reserve_host() {
    const Index n = problem_.n;
    const Index a_columns = checking_ && checked_a_.overlaps(u_) ? n : 0;
    const Index u_columns = checking_ && !u_.is_array() ? problem_.most_vectors : 0;
    const DivideShape tree{greater(n, 1), options_.tuning.leaf_size.value_or(kLargestLeaf), kEpsilon<T>,
                           problem_.vectors, options_.tuning.tile.value_or(kDefaultDivideTile)};
    const Index per_rank = MergeTree::host_bytes(tree) + kHostDoublesPerRow * n * kBytes<double>;
    const Index copies = n * (a_columns + u_columns);
    const bool staged =
        a_.is_staged() || u_.is_staged() || (checking_ && checked_a_.is_staged()) || copies > 0;
    result_.peak_host_bytes =
        crew_.reserve_host(options_, std::ssize(findings_) * per_rank + copies * kBytes<T>,
                           staged ? greater(n * n, 1) * kBytes<T> : 0, n * kBytes<T>);
    copies_ = allocate_host(copies * kBytes<T>);
    const Matrix<T> both{reinterpret_cast<T*>(copies_.get()), n, a_columns + u_columns, greater(n, 1)};
    copy_of_a_ = both.column_range({0, a_columns});
    if (!checking_ || u_.is_array()) return;
    checked_u_ = {.place = Place::host, .array = both.column_range({a_columns, both.columns})};
    u_.take = [take = u_.take, kept = checked_u_.array](Index column, Matrix<T> slab,
                                                        std::span<const double> values) {
      run_on_cpu(Copy<T>{slab, kept.column_range({column, column + slab.columns})});
      take(column, slab, values);
    };
  }

  void solve_on(Crew::Member& member) {
    Rank& rank = member.rank;
    if (member.local == 0) result_.ranks = rank.count;
    if (problem_.n == 0) return;
    const Plan plan = make_plan<T>(problem_, options_, member.machine);
    if (checking_) plan_check<T>(problem_.n, problem_.most_vectors, member.machine, 0);
    if (member.local == 0) {
      result_.reduction = plan.reduction;
      result_.peak_device_bytes = plan.device_bytes;
      if (!copy_of_a_.empty()) rank.queue.transfer(checked_a_.array, copy_of_a_);
    }
    std::vector<StageTime> stages = forecast(plan, member.machine);
    if (checking_) stages.push_back(forecast_check(problem_, member.machine));
    findings_[member.local].meter = Meter(options_, stages);
    const auto source = a_.open_source(member.staging);
    const auto sink = u_.open_sink(member.staging);
    run_pipeline(rank, member.allocate(plan.device_bytes), plan, options_.selection, *source, sink.get(),
                 findings_[member.local]);
    communicated_ += rank.communicator.communicated_bytes();
  }

  void summarize() {
    Findings& first = findings_.front();
    for (const Findings& other : findings_) first.clock.merge(other.clock);
    result_.values = {first.values.begin() + first.selected.begin, first.values.begin() + first.selected.end};
    result_.first_index = first.selected.begin;
    result_.stages = first.clock.stages();
    result_.communicated_bytes = communicated_;
    result_.seconds = watch_.seconds();
  }

  // Within the device memory that the solve took.
  void check_fully() {
    result_.accuracy = Accuracy{.ok = true};
    if (result_.values.empty()) return;
    if (!copy_of_a_.empty())
      checked_a_ = {.place = Place::host, .array = copy_of_a_, .upper = checked_a_.upper};
    const std::vector<double>& spectrum = findings_.front().values;
    const double norm = std::max(-spectrum.front(), spectrum.back());
    const Index budget = result_.peak_device_bytes;
    crew_.run(options_, [&](Crew::Member& member) {
      const CheckShape shape = plan_check<T>(problem_.n, std::ssize(result_.values), member.machine,
                                             lesser(budget, member.machine.device_budget));
      Accuracy accuracy;
      findings_[member.local].meter.enter(member.rank, "check");
      findings_[member.local].clock.time(member.rank.queue, "check", [&] {
        accuracy = run_check(member, shape, checked_a_, checked_u_, result_.values, norm, options_.tolerance);
      });
      if (member.local != 0) return;
      result_.accuracy = accuracy;
      result_.peak_device_bytes = greater(budget, check_bytes<T>(shape));
    });
    result_.stages = findings_.front().clock.stages();
    const Accuracy& found = *result_.accuracy;
    if (!found.ok) {
      fail(ErrorCode::check_failed, "the full check refused the result: residual ", found.residual,
           ", orthogonality ", found.orthogonality, ", worst pair ", found.worst_pair, ", worst overlap ",
           found.worst_overlap);
    }
  }

  Stopwatch watch_;
  Crew& crew_;
  const Options::Details& options_;
  Problem problem_;
  Endpoint<T> a_, u_;
  Endpoint<T> checked_a_, checked_u_;  // What the full check reads.
  bool checking_ = false;
  Memory copies_;
  Matrix<T> copy_of_a_;
  std::vector<Findings> findings_;
  std::atomic<Index> communicated_ = 0;
  Result::Details result_;
};

}  // namespace

template <Scalar P>
Result solve(Crew& crew, const Options& options, const Input<P>& a, const Output<P>& u) {
  const Index n = a.size();
  const Input<P> original = a.details().original.value_or(a);
  return Call<Own<P>>(crew, options.details(), n, endpoint_of(a, n), endpoint_of(original, n),
                      endpoint_of(u, n))
      .run();
}

template <Scalar P>
Accuracy check_pairs(Crew& crew, const Options& options, const Input<P>& a, std::span<const double> values,
                     const Input<P>& u) {
  using T = Own<P>;
  const Index n = a.size(), m = std::ssize(values);
  if (u.size() != n) fail(ErrorCode::invalid_argument, "A has order ", n, ", but U has ", u.size(), " rows");
  if (m > n) fail(ErrorCode::invalid_argument, "there are ", m, " eigenvalues, but A has order ", n);
  Accuracy accuracy{.ok = true};
  if (m == 0) return accuracy;

  const Endpoint<T> a_end = endpoint_of(a, n), u_end = endpoint_of(u, m);
  a_end.make_ready(crew.on_gpu());
  u_end.make_ready(crew.on_gpu());
  crew.reserve_host(options.details(),
                    static_cast<Index>(crew.size()) * kHostDoublesPerRow * n * kBytes<double>,
                    a_end.is_staged() || u_end.is_staged() ? n * n * kBytes<T> : 0, n * kBytes<T>);
  std::vector meters(crew.size(), Meter(options.details(), {{"check", 1}}));
  crew.run(options.details(), [&](Crew::Member& member) {
    const CheckShape shape = plan_check<T>(n, m, member.machine, member.machine.device_budget);
    meters[member.local].enter(member.rank, "check");
    const Accuracy found =
        run_check(member, shape, a_end, u_end, values, std::nullopt, options.details().tolerance);
    if (member.local == 0) accuracy = found;
  });
  meters.front().finish();
  return accuracy;
}

#define EIG_SOLVE_FOR(P)                                                                         \
  template Result solve(Crew&, const Options&, const Input<P>&, const Output<P>&);               \
  template Accuracy check_pairs(Crew&, const Options&, const Input<P>&, std::span<const double>, \
                                const Input<P>&);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_SOLVE_FOR)

}  // namespace eig::impl
