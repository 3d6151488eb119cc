#include "simulation/simulate.hpp"

#include <random>

#include "call/result.hpp"
#include "plan/cost_model.hpp"
#include "runtime/memory_budget.hpp"
#include "simulation/lone_rank.hpp"
#include "solve/band_source.hpp"
#include "solve/rounds.hpp"
#include "solve/solve.hpp"
#include "solve/tree_source.hpp"
#include "solve/tridiagonalize.hpp"

namespace eig::bench {

using namespace impl;

namespace {

// Returns the entries of the trailing triangle from `first` that the rank holds.
double entries_held(Distribution dist, int rank, Index first) {
  dist.rank = rank;
  double entries = 0;
  for (Index k = dist.held_before(dist.block_of(first)); k < dist.held(); ++k) {
    const Range columns = dist.columns(dist.nth_held(k));
    const Index left = greater(columns.begin, first);
    entries += static_cast<double>(greater(columns.end - left, 0) * (dist.n - left));
  }
  return entries;
}

// After each panel all ranks wait for the one that holds most of the trailing matrix. Returns how much longer
// that takes than this one, if a lone rank would take `seconds` for the whole reduction.
std::function<double(Index)> imbalance(const Distribution& dist, Index bandwidth, double seconds) {
  const double entries_of_all_panels =
      std::pow(static_cast<double>(dist.n), 3) / 6 / static_cast<double>(bandwidth);
  return [=](Index panel) {
    const Index first = lesser((panel + 1) * bandwidth, dist.n);
    double most = 0;
    for (int rank = 0; rank < dist.ranks; ++rank) most = std::max(most, entries_held(dist, rank, first));
    return (most - entries_held(dist, dist.rank, first)) / entries_of_all_panels * seconds;
  };
}

// The band of a Gaussian matrix has Gaussian entries, but for its last diagonal, which holds the norms of
// ever shorter columns. Returns one such band, as BandMatrix stores it.
template <class T>
std::vector<T> random_band(Index n, Index width) {
  std::mt19937_64 engine(static_cast<std::uint64_t>(n));
  std::normal_distribution<double> normal;
  std::vector<T> entries(static_cast<std::size_t>(2 * width * n));
  const Matrix<T> band = host_view(entries).as_matrix(2 * width, n, 2 * width);
  const auto draw = [&] { return static_cast<Real<T>>(normal(engine)); };
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < lesser(width, n - j); ++i) band(i, j) = from_parts<T>(draw(), i > 0 ? draw() : 0);
    if (j + width >= n) continue;
    std::chi_squared_distribution<double> squares(static_cast<double>(kParts<T> * (n - j - width)));
    band(width, j) = convert<T>(std::sqrt(squares(engine)));
  }
  return entries;
}

template <class T>
void require_finite(Queue& queue, Vector<T> sample) {
  for (const T entry : queue.download(sample)) {
    if (!std::isfinite(real(entry)))
      fail(ErrorCode::internal, "the simulation's data have overflowed, which would falsify its times");
  }
}

// Runs the stages of a standard solve, and returns their times.
template <class T>
StageTimes run_stages(StageRunner& runner, Rank& rank, SimulatedLinks& links, double lone_reduction) {
  using R = Real<T>;
  const Plan& plan = runner.plan;
  const Index n = plan.problem.n;
  const float of_reflectors = 1 / std::sqrt(static_cast<float>(n));

  ScaledMatrix<T> a{runner.triangle<T>(plan.triangle)};
  a.triangle.clear(rank.queue);
  a.triangle.for_each_from(0, Access::write, [&](Range, Matrix<T> block) {
    rank.queue.run<FillWithNoise<R>>(as_entries<R>(as_bytes(block)));
    rank.queue.run<Mirror<T>>(block.top_left(block.columns, block.columns));
  });
  links.adopt({kIsSingle<T>, of_reflectors, false, imbalance(runner.dist, plan.bandwidth, lone_reduction)});
  rank.queue.synchronize();
  auto [band, q] = reduce_to_band(runner, std::move(a));

  // From here the work depends on the data, so it needs a true band. Nobody else solves a part of its tree.
  rank.queue.upload(random_band<T>(n, plan.bandwidth), band.diagonals.storage());
  links.adopt({});
  rank.queue.synchronize();
  const int index = std::exchange(rank.index, 0), count = std::exchange(rank.count, 1);
  const auto z = plan.iterates ? iterate_on_band(runner, band, false)
                               : divide_and_conquer<T>(runner, tridiagonalize(runner, band, q));
  rank.index = index;
  rank.count = count;
  select_eigenpairs(runner, z->values(), 0);
  std::vector<Round> rounds = deal_rounds(runner, plan.problem.vectors ? runner.result.selected : Range{});
  if (rounds.empty()) return runner.result.monitor.times();

  // The slabs come from the middle of the spectrum, where it is densest. The vectors before them are another
  // rank's, and are made outside the time, because a slab's windows reach back into them.
  links.adopt({kIsSingle<T>, of_reflectors, true});
  const Range selected = runner.result.selected;
  const Index width = rounds.front().width, size = lesser(width * std::ssize(rounds), selected.size());
  const Range own = Range{0, size}.shifted(selected.begin + (selected.size() - size) / 2);
  const Range before{greater(own.begin - lesser(width, n / 16), selected.begin), own.begin};
  runner.result.built = {before.begin, own.end};
  StageTimes times = runner.result.monitor.times();
  if (!before.empty()) z->build({before, before.size(), 0}, {});
  runner.result.monitor = {};
  for (Index k = 0; const Round& real_round : rounds) {
    const Round round{own.piece(k++, width), width, real_round.share};
    const Matrix<T> x = z->build(round, {});
    for (const auto& factor : q) factor->apply(round, x);
    if (!x.empty()) require_finite(rank.queue, x.column(0));
  }
  for (const auto& [stage, seconds] : runner.result.monitor.times()) times[stage] += seconds;
  return times;
}

// Returns the model's time for the dense reduction on one device that holds the whole triangle.
double lone_reduction(const Problem& problem, const Settings& settings, Machine machine) {
  machine.ranks = machine.hosts = 1;
  machine.device_budget = Index{1} << 50;
  const Plan plan = make_plan(problem, settings, machine, count_memory);
  return forecast(plan, machine)[plan.two_stage() ? Stage::band_reduction : Stage::tridiagonalization];
}

template <class T>
Estimate simulate_as(const Settings& settings, Index n, bool vectors, int ranks) {
  if (n == 0) fail(ErrorCode::invalid_argument, "--simulate-ranks needs a size of at least 1");
  const Index selected = selected_in_advance(settings.selection, n).value_or(Range{0, n}).size();
  const Problem problem{.n = n,
                        .type = {.is_single = kIsSingle<T>, .is_complex = kIsComplex<T>},
                        .selection = settings.selection,
                        .vectors = vectors,
                        .most_vectors = vectors ? selected : 0};
  const auto group = std::make_shared<LoneRank>(ranks, settings.link_speed);
  Context context(group, group->place(settings.placement));
  MemoryBudget budget(context, settings);
  budget.measure();
  budget.divide({0, n * n * kBytes<T>, n * kBytes<T>, false});

  Result::Details found;
  budget.run([&](Rank& rank, Machine machine) {
    machine.arithmetic = 1;  // The devices that do not exist are like this one.
    const Plan plan = make_plan(problem, settings, machine, count_memory);
    RankResources& resources = context.resources().front();
    DeviceMemory& memory = budget.allocate(rank, machine, plan.device_bytes, plan.disk_bytes > 0);
    BackingStore& store = resources.store.emplace(plan.host_allowance);
    if (plan.slots > 0 || memory.is_guarded()) dry_run(plan, rank.index, memory, store);
    if (plan.slots > 0) store.open(rank.device, resources.ring.get(), ScratchDirectory(settings.scratch));

    RankResult result;
    StageRunner runner(plan, rank.index, memory, store, result, &rank);
    found.stages = run_stages<T>(runner, rank, dynamic_cast<SimulatedLinks&>(rank.communicator),
                                 lone_reduction(problem, settings, machine));
    found.reduction = plan.reduction;
    found.peak_device_bytes = plan.device_bytes;
    found.peak_host_bytes = plan.host_bytes;
    found.disk_bytes = plan.disk_bytes;
    found.communicated_bytes = rank.communicator.communicated_bytes() * ranks;
  });
  found.backend = context.on_gpu() ? Backend::cuda : Backend::cpu;
  found.ranks = ranks;
  found.seconds = found.stages.total();
  return Estimate(found);
}

}  // namespace

Estimate simulate(const Options& options, io::Precision precision, Index n, bool vectors, int ranks) {
  const ScalarType type{.is_single = io::is_single(precision), .is_complex = io::is_complex(precision)};
  return type.visit([&]<class T>(T) { return simulate_as<T>(options.details(), n, vectors, ranks); });
}

}  // namespace eig::bench
