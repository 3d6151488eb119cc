#include "driver/solve.hpp"

#include "divide/merge_tree.hpp"
#include "driver/collective.hpp"
#include "driver/endpoint.hpp"
#include "driver/forecast.hpp"
#include "driver/matrix_copy.hpp"
#include "driver/pipeline.hpp"
#include "driver/selection.hpp"
#include "verify/full_check.hpp"

namespace eig::impl {

namespace {

// Doubles that a rank keeps on the host for each row of A, beside the tree: T, the spectrum, the checks'
// sums.
constexpr Index kHostDoublesPerRow = 32;

// For so many block-cyclic arrays.
template <class T>
Index piece_bytes(const Options::Details& options, Index n, std::initializer_list<bool> is_spread) {
  return std::ranges::count(is_spread, true) * Redistribution::host_bytes(kBytes<T>, piece_side(options, n));
}

template <class T>
CheckShape plan_check(Index n, Index m, std::optional<Form> form, const Machine& machine, Index budget) {
  const CheckShape shape =
      fit_check<T>({.n = n, .m = m, .ranks = machine.ranks, .wide = machine.fast_fp64, .form = form}, budget);
  if (check_bytes<T>(shape) > machine.device_budget) machine.refuse(check_bytes<T>(shape));
  return shape;
}

// One rank's way to read B, if the problem has one.
template <class T>
class OpenMetric {
 public:
  OpenMetric(const Endpoint<T>& b, Index n, Staging* staging) {
    if (b.place == Place::nowhere) return;
    source_ = b.open_source(staging);
    hermitian_.emplace(HermitianSource<T>{*source_, n, b.upper, "B"});
  }
  [[nodiscard]] const HermitianSource<T>* get() const { return hermitian_ ? &*hermitian_ : nullptr; }

 private:
  std::unique_ptr<Source<T>> source_;
  std::optional<HermitianSource<T>> hermitian_;
};

template <class T>
Accuracy run_check(Crew::Member& member, const CheckShape& shape, const Endpoint<T>& a, const Endpoint<T>& b,
                   const Endpoint<T>& u, std::span<const double> values, std::optional<double> norm,
                   double tolerance) {
  FullCheck<T> check(member.allocate(check_bytes<T>(shape), false), shape);
  member.rank.queue.synchronize();
  member.rank.communicator.meet();
  const auto a_source = a.open_source(member.staging), u_source = u.open_source(member.staging);
  const OpenMetric<T> metric(b, shape.n, member.staging);
  return check.run(member.rank, {*a_source, shape.n, a.upper}, *u_source, values, norm, tolerance,
                   metric.get());
}

template <class T>
class Call {
 public:
  Call(Crew& crew, const Options::Details& options, Index n, const Endpoints<T>& ends)
      : crew_(crew),
        options_(options),
        a_{ends.a},
        b_{ends.b},
        u_(ends.u),
        factor_(ends.factor),
        checked_u_(u_),
        findings_(crew.size()) {
    const std::optional<Range> selected = selected_in_advance(options.selection, n);
    problem_ = {.n = n,
                .entry_bytes = kBytes<T>,
                .is_complex = kIsComplex<T>,
                .upper = a_.end.upper || b_.end.upper,
                .vectors = u_.place != Place::nowhere,
                .form = ends.form,
                .factor = factor_.is_array()};
    if (problem_.vectors) problem_.most_vectors = selected ? selected->size() : n;
    if (u_.is_array()) {
      if (selected) check_room(*selected, u_.columns);
      problem_.most_vectors = lesser(problem_.most_vectors, u_.columns);
    }
    checking_ = options.check && problem_.vectors;
    u_.take = [this, take = u_.take](Index column, Matrix<T> slab, std::span<const double> values) {
      if (copy_of_u_ && !checked_u_.spread) copy_of_u_->keep(0, column, slab);
      take(column, slab, values);
    };
    result_.backend = crew.on_gpu() ? Backend::cuda : Backend::cpu;
  }

  Estimate estimate() {
    share_host();
    crew_.run(options_, [&](Crew::Member& member) {
      const std::optional<Plan> plan = plan_on(member);
      if (!plan || member.local != 0) return;
      result_.seconds = total_seconds(forecast(*plan, member.machine));
      result_.stages = stages_of(*plan, member.machine);
      result_.communicated_bytes = forecast_communicated_bytes(*plan);
    });
    return Estimate(result_);
  }

  Result run() {
    for (const Endpoint<T>* end : {&a_.end, &a_.checked, &b_.end, &b_.checked, &u_, &factor_})
      end->make_ready(crew_.on_gpu());
    try {
      share_host();
      crew_.run(options_, [&](Crew::Member& member) { solve_on(member); });
      summarize();
      if (checking_) check_fully();
      findings_.front().meter.finish();
      return Result(result_);
    } catch (const Error& error) {
      if (typeid(error) != typeid(Error)) throw;  // A callback's own type.
      Error::Details details = error.details();
      for (const Findings& rank : findings_) {
        details.input_overwritten |=
            (rank.delivering && replaces_input(u_)) || (rank.writing_factor && replaces_input(factor_));
      }
      if (error.code() == ErrorCode::check_failed) {
        if (!result_.accuracy) summarize();
        details.refused = std::make_shared<const Result>(result_);
      }
      throw Error(details,
                  concatenate(error.what(), details.input_overwritten ? "; the input was overwritten" : ""));
    }
  }

 private:
  // A or B, and its copy for the full check.
  struct Kept : Given<T> {
    bool is_copied = false;
    std::optional<MatrixCopy<T>> copy = std::nullopt;
  };

  [[nodiscard]] int processes() const { return options_.processes ? options_.processes->ranks() : 1; }
  // Processes deal out the columns of a copy of U one by one.
  [[nodiscard]] Index copied_columns() const { return ceil_div(problem_.most_vectors, processes()); }

  [[nodiscard]] bool replaces_input(const Endpoint<T>& output) const {
    return a_.end.overlaps(output) || b_.end.overlaps(output);
  }

  // The full check needs a copy of A or B if an output replaces it, and one of U if that goes to a callback.
  // The last goes to disk, unless it leaves half of the host's budget to the solve.
  void share_host() {
    const Index n = problem_.n, column_bytes = n * kBytes<T>;
    const DivideShape tree{greater(n, 1), options_.tuning.leaf_size.value_or(kLargestLeaf), kEpsilon<T>,
                           problem_.vectors, options_.tuning.tile.value_or(kDefaultDivideTile)};
    const Index per_rank = MergeTree::host_bytes(tree) + kHostDoublesPerRow * n * kBytes<double>;
    Index own = std::ssize(findings_) * per_rank +
                piece_bytes<T>(options_, n,
                               {a_.end.spread || a_.checked.spread, b_.end.spread || b_.checked.spread,
                                u_.spread || (options_.processes && checking_)});
    bool staged = u_.is_staged() || factor_.is_staged();
    for (Kept* matrix : {&a_, &b_}) {
      matrix->is_copied = checking_ && (matrix->checked.overlaps(u_) || matrix->checked.overlaps(factor_));
      if (matrix->is_copied) own += matrix->checked.array.rows * matrix->checked.array.columns * kBytes<T>;
      staged |= matrix->end.is_staged() || (checking_ && matrix->checked.is_staged()) || matrix->is_copied;
    }

    // How many a selection by value will fill is not known yet.
    const Index filled =
        u_.place == Place::host && selected_in_advance(options_.selection, n) ? problem_.most_vectors : 0;
    const Index filled_here =
        u_.spread && filled > 0 ? local_extent(u_.spread->layout, n, filled).columns : filled;
    const Index free = crew_.free_host({reinterpret_cast<std::byte*>(u_.array.data),
                                        u_.array.rows * kBytes<T>, filled_here, u_.array.ld * kBytes<T>});
    Index fixed = crew_.sum_on_host(own);
    const Index u_bytes = checking_ && !u_.is_array() ? copied_columns() * column_bytes : 0;
    const Index u_bytes_here = crew_.sum_on_host(u_bytes);
    const Index rings = crew_.sum_on_host(std::ssize(findings_) * Staging::least_bytes(column_bytes));
    if (holds_for_all(
            options_,
            u_bytes_here <= (lesser(options_.host_memory.value_or(free), free) - fixed - rings) / 2)) {
      fixed += u_bytes_here;
    } else {
      problem_.other_disk_bytes += u_bytes * processes();
    }

    crew_.share_host(options_, free, {fixed, n * column_bytes, column_bytes, staged});
  }

  // Nothing for an empty matrix.
  std::optional<Plan> plan_on(Crew::Member& member) {
    if (member.local == 0) result_.ranks = member.rank.count;
    if (problem_.n == 0) return std::nullopt;
    const Plan plan = make_plan<T>(problem_, options_, member.machine);
    const Index checking_bytes = checking_ ? check_bytes<T>(plan_check<T>(problem_.n, problem_.most_vectors,
                                                                          problem_.form, member.machine, 0))
                                           : 0;
    if (member.local == 0) {
      result_.reduction = plan.reduction;
      result_.peak_device_bytes = greater(plan.device_bytes, checking_bytes);
      result_.peak_host_bytes = crew_.host_bytes(plan.disk_bytes > 0, plan.ranks) + plan.host_bytes;
      result_.disk_bytes = plan.disk_bytes;
    }
    return plan;
  }

  [[nodiscard]] std::vector<StageTime> stages_of(const Plan& plan, const Machine& machine) const {
    std::vector<StageTime> stages = forecast(plan, machine);
    if (checking_) stages.push_back(forecast_check(problem_, machine));
    return stages;
  }

  // On one rank, before the ranks first meet.
  void make_copies(Queue& queue) {
    const Index n = problem_.n;
    for (Kept* matrix : {&a_, &b_}) {
      if (!matrix->is_copied) continue;
      const Endpoint<T>& from = matrix->checked;
      queue.transfer(from.array, matrix->copy.emplace(from.array.rows, from.array.columns).array());
      matrix->checked = matrix->copy->endpoint(from.upper, from.spread);
    }
    if (!checking_ || u_.is_array()) return;
    if (problem_.other_disk_bytes > 0) {
      copy_of_u_.emplace(n, copied_columns(), ScratchDirectory(options_.scratch));
    } else {
      copy_of_u_.emplace(n, copied_columns());
    }
    std::optional<Spread> spread;
    if (Processes* const all = options_.processes.get())
      spread = {all, {{}, {1, all->ranks(), all->rank()}}, piece_side(options_, n)};
    checked_u_ = copy_of_u_->endpoint(false, spread);
  }

  void solve_on(Crew::Member& member) {
    const std::optional<Plan> plan = plan_on(member);
    if (!plan) return;
    Arena& arena = member.allocate(plan->device_bytes, plan->disk_bytes > 0);
    if (member.local == 0) make_copies(member.rank.queue);
    findings_[member.local].meter = Meter(options_, member, stages_of(*plan, member.machine));
    const auto source = a_.end.open_source(member.staging);
    const OpenMetric<T> metric(b_.end, problem_.n, member.staging);
    auto sink = u_.open_sink(member.staging);
    if (options_.processes && copy_of_u_)
      sink = std::make_unique<CopyingSink<T>>(checked_u_.open_sink(nullptr), std::move(sink));
    const FactorArray<T> factor = factor_.open_factor(member.rank, member.staging);
    const Ports<T> ports{
        {*source, problem_.n, a_.end.upper}, metric.get(), sink.get(), problem_.factor ? &factor : nullptr};
    run_pipeline(member, arena, *plan, options_, ports, findings_[member.local]);
    Communicator& ranks = member.rank.communicator;
    for (const Index bytes : ranks.all_gather(std::vector{ranks.communicated_bytes()})) {
      if (member.local == 0) result_.communicated_bytes += bytes;
    }
  }

  void summarize() {
    Findings& first = findings_.front();
    for (const Findings& other : findings_) first.clock.merge(other.clock);
    result_.values = {first.values.begin() + first.selected.begin, first.values.begin() + first.selected.end};
    result_.first_index = first.selected.begin;
    result_.stages = first.clock.stages();
    result_.seconds = watch_.seconds();
  }

  // Within the device memory that the solve took.
  void check_fully() {
    result_.accuracy = Accuracy{.ok = true};
    if (result_.values.empty()) return;
    const std::vector<double>& spectrum = findings_.front().values;
    const double norm = std::max(-spectrum.front(), spectrum.back());
    const Index budget = result_.peak_device_bytes;
    crew_.run(options_, [&](Crew::Member& member) {
      const CheckShape shape = plan_check<T>(problem_.n, std::ssize(result_.values), problem_.form,
                                             member.machine, lesser(budget, member.machine.device_budget));
      Accuracy accuracy;
      findings_[member.local].meter.enter(member.rank, "check");
      findings_[member.local].clock.time(member.rank.queue, "check", [&] {
        accuracy = run_check(member, shape, a_.checked, b_.checked, checked_u_, result_.values, norm,
                             options_.tolerance);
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
  Kept a_, b_;
  Endpoint<T> u_, factor_;
  Endpoint<T> checked_u_;  // What the full check reads.
  bool checking_ = false;
  std::optional<MatrixCopy<T>> copy_of_u_;
  std::vector<Findings> findings_;
  Result::Details result_;
};

}  // namespace

template <Scalar P>
Result solve(Crew& crew, const Options& options, const Input<P>& a, const Output<P>& u) {
  return Call<Own<P>>(crew, options.details(), a.size(), endpoints_of(options.details(), a, u)).run();
}

template <Scalar P>
Estimate estimate(Crew& crew, const Options& options, const Input<P>& a, const Output<P>& u) {
  return Call<Own<P>>(crew, options.details(), a.size(), endpoints_of(options.details(), a, u)).estimate();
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

  const Endpoints<T> ends = endpoints_of(options.details(), a, Output<P>());
  const Endpoint<T>&a_end = ends.a.end, &b_end = ends.b.end, u_end = endpoint_of(options.details(), u, m);
  for (const Endpoint<T>* end : {&a_end, &b_end, &u_end}) end->make_ready(crew.on_gpu());
  crew.share_host(
      options.details(), crew.free_host(),
      {crew.sum_on_host(
           static_cast<Index>(crew.size()) * kHostDoublesPerRow * n * kBytes<double> +
           piece_bytes<T>(options.details(), n,
                          {a_end.spread.has_value(), b_end.spread.has_value(), u_end.spread.has_value()})),
       n * n * kBytes<T>, n * kBytes<T>, a_end.is_staged() || b_end.is_staged() || u_end.is_staged()});
  std::vector<Meter> meters(crew.size());
  crew.run(options.details(), [&](Crew::Member& member) {
    const CheckShape shape = plan_check<T>(n, m, ends.form, member.machine, member.machine.device_budget);
    meters[member.local] = Meter(options.details(), member, {{"check", 1}});
    meters[member.local].enter(member.rank, "check");
    const Accuracy found =
        run_check(member, shape, a_end, b_end, u_end, values, std::nullopt, options.details().tolerance);
    if (member.local == 0) accuracy = found;
  });
  meters.front().finish();
  return accuracy;
}

#define EIG_SOLVE_FOR(P)                                                                         \
  template Result solve(Crew&, const Options&, const Input<P>&, const Output<P>&);               \
  template Estimate estimate(Crew&, const Options&, const Input<P>&, const Output<P>&);          \
  template Accuracy check_pairs(Crew&, const Options&, const Input<P>&, std::span<const double>, \
                                const Input<P>&);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_SOLVE_FOR)

}  // namespace eig::impl
