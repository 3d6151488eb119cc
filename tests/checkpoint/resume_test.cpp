// Solves that go on from every state that a kill can leave.
#include "checkpoint/job.hpp"

namespace eig::solve_test {
namespace {

// Returns how many states there were.
std::size_t require_same_bits_from_each_state(const Job& job, const Options& options) {
  const Solution unbroken = job.run(options);
  CHECK(unbroken.result.resumed_from() == 0);
  const std::vector<Snapshot> states = job.saves(options);
  double before = 0;
  for (const Snapshot& state : states) {
    CAPTURE(&state - states.data());
    const Solution resumed = job.resume(state, options);
    REQUIRE(has_same_bits(resumed, unbroken));
    CHECK(resumed.result.iterated_vectors() == unbroken.result.iterated_vectors());
    CHECK(resumed.result.metric_condition() == unbroken.result.metric_condition());
    CHECK(resumed.result.resumed_from() > 0);
    CHECK(resumed.result.resumed_from() >= std::exchange(before, resumed.result.resumed_from()));
    CHECK(has_stage(resumed.result, "panel_reflectors") ==
          (unbroken.has_vectors && !has_record(state, "slabs.solved")));
  }
  return states.size();
}

Dense two_levels(Index n) {
  std::vector<double> values;
  for (Index k = 0; k < n; ++k) values.push_back(k < n / 2 + 3 ? -1 : 2);
  return with_spectrum(values);
}

TEST_CASE("a resumed solve gives the bits of an unbroken one", "[checkpoint]") {
  EIG_FOR_EACH_SETUP(1, 3);
  for (const Precision precision : {Precision::d, Precision::c}) {
    CAPTURE(precision);
    const Job job{random_hermitian(kSmall), {.precision = precision, .sink = Place::in_place}};
    CHECK(require_same_bits_from_each_state(job, setup.tuned().check(true)) >= 8);
  }
}

TEST_CASE("subsets, values alone and graded matrices resume too", "[checkpoint]") {
  EIG_FOR_EACH_SETUP(2);
  const Dense a = random_hermitian(kSmall);
  require_same_bits_from_each_state({a, {.precision = Precision::s, .sink = Place::callback}, 5, 36},
                                    setup.tuned().select_indices(5, 36));
  require_same_bits_from_each_state({a, {.precision = Precision::z, .sink = Place::nowhere}}, setup.tuned());
  const Dense graded = hermitian(
      kSmall, [&](Index i, Index j) { return a(i, j) * std::pow(4.0, (i * 7) % kSmall + (j * 7) % kSmall); });
  require_same_bits_from_each_state({graded, {.triangle = Triangle::upper}}, setup.tuned());
}

TEST_CASE("a generalized problem resumes without factoring B again", "[checkpoint]") {
  EIG_FOR_EACH_SETUP(1, 2);
  const Dense b = definite(kSmall);
  const Form form = setup.iterates     ? Form::ax_lambda_bx
                    : setup.ranks == 1 ? Form::abx_lambda_x
                                       : Form::bax_lambda_x;
  Job job{random_hermitian(kSmall), {.precision = Precision::z, .metric = {&b, form}}};
  const Options options = setup.tuned({.slab_width = 11}).check(true);
  require_same_bits_from_each_state(job, options);
  const std::vector<Snapshot> states = job.saves(options);
  CHECK_FALSE(has_stage(job.resume(states.front(), options).result, "cholesky"));

  job.call.metric.factor = Place::in_place;
  const Dense factor = job.run(options).factor;
  for (const Snapshot& state : {states.front(), states.back()})
    CHECK(job.resume(state, options).factor.entries == factor.entries);
}

TEST_CASE("a solve out of core resumes to the same bits", "[checkpoint]") {
  EIG_FOR_EACH_SETUP(1, 2);
  if (setup.reduction == Reduction::one_stage) return;
  const Index n = 160;
  const Dense b = definite(n);
  Job job{random_hermitian(n)};
  if (setup.ranks == 1) job.call.metric.b = &b;
  Options options =
      setup.tuned({.block_width = 16, .bandwidth = 8, .deferred_columns = 48, .slab_width = 40}).check(true);
  options.device_memory(least_memory(job, options));
  require_same_bits_from_each_state(job, options);
  const std::vector<Snapshot> states = job.saves(options);
  if (setup.iterates) return;  // Its memory lets the check finish in one round.
  CHECK(std::ranges::count_if(states,
                              [](const Snapshot& state) { return has_record(state, "slabs.solved"); }) >= 2);
}

TEST_CASE("a solve goes on with other ranks and sizes, even within a degenerate level", "[checkpoint]") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Dense b = definite(kSmall);
  Setup other = setup;
  other.ranks = setup.ranks == 1 ? 2 : 1;
  const Tuning sizes{.block_width = 12, .deferred_columns = 4, .slab_width = 9, .tile = 16, .group_width = 3};
  for (const auto& [a, metric] :
       {std::pair(two_levels(kSmall), Metric{}), {random_hermitian(kSmall), {&b}}}) {
    const Job job{a, {.metric = metric}};
    double before = 0;
    for (const Snapshot& state : job.saves(setup.tuned().check(true))) {
      const double share = job.resume(state, other.tuned(sizes).check(true)).result.resumed_from();
      if (!has_record(state, "slabs.solved")) CHECK(share > std::exchange(before, share));
    }
  }
}

TEST_CASE("the plan keeps to the saved method, or else the rounds start again", "[checkpoint][cpu]") {
  const Index n = 680;  // The CPU prefers one stage, although two need less memory.
  const Job job{two_levels(n)};
  const Options first = one_rank().set("slab-width", "240").set("leaf-size", "5");
  Options tight = Setup{Reduction::automatic, 2}.plain();
  const std::vector<Snapshot> states = job.saves(first);
  write_snapshot(states.end()[-2], job.folder());
  tight.device_memory(least_memory(job, job.saving(tight)) + 8192);
  for (const Snapshot& state : {states[states.size() / 3], states.end()[-2], states.back()}) {
    CHECK(job.resume(state, one_rank()).result.resumed_from() > 0);
    CHECK(job.resume(state, tight).result.resumed_from() > 0);
  }

  // The tight plan goes on in two stages, and then keeps its own rounds.
  REQUIRE(job.resume(states.end()[-2], tight).result.reduction() == Reduction::two_stage);
  write_snapshot(states.end()[-2], job.folder());
  const std::vector<Snapshot> later = job.saves(tight);
  CHECK(job.resume(later.end()[-2], tight).result.resumed_from() >
        job.resume(later.front(), tight).result.resumed_from());

  // Another machine may find eigenvalues with other rounding errors.
  Snapshot state = states.end()[-2];
  REQUIRE(has_record(state, "slabs.made"));
  const double with_slabs = job.resume(state, first).result.resumed_from();
  edit_record(state, "slabs.values", [](std::string& bytes) { bytes[0] ^= 1; });
  CHECK(job.resume(state, first).result.resumed_from() < with_slabs);
}

TEST_CASE("a function of the matrix resumes, in a basis from which directions are dropped", "[checkpoint]") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Job job{random_hermitian(kSmall)};
  const Dense b = dependent_overlaps(kSmall, 5, 1e-12, Precision::z);
  const Square<Entry> a(job.a), metric(b);
  const auto run = [&](const Options& options, double temperature = 1) {
    const auto fermi = [=](std::span<const double> values, std::span<double> weights) {
      std::ranges::transform(values, weights.begin(),
                             [=](double x) { return 1 / (1 + std::exp(x / temperature)); });
    };
    Square<Entry> p(kSmall);
    const Result result =
        Solver(Options(options).metric_threshold(1e-7).check(setup.iterates))
            .solve(a.input().with_metric(metric.input()), Output<Entry>().with_function(fermi, p.output()));
    CHECK(result.dropped() == 5);
    return p.first(kSmall);
  };
  const Dense unbroken = run(setup.tuned());
  const Options options = job.saving(setup.tuned());
  const std::vector<Snapshot> states = record_saves(job.folder(), [&] { run(options); });
  for (const Snapshot& state : states) {
    write_snapshot(state, job.folder());
    REQUIRE(run(options).entries == unbroken.entries);
    write_snapshot(state, job.folder());
    REQUIRE(distance(run(job.saving(Setup{setup.reduction, 2, setup.iterates}.tuned({.block_width = 12}))),
                     unbroken) < 1e-12);
  }
  write_snapshot(states.back(), job.folder());
  CHECK_THROWS_WITH(run(options, 2), contains("the function gives other weights"));
}

TEST_CASE("a caller who stops the solve loses no more than a round", "[checkpoint]") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Place sink = GENERATE(Place::host, Place::callback);
  const Job job{random_hermitian(kSmall), {.sink = sink}};
  const Options options = job.saving(setup.tuned({.slab_width = 4})).checkpoint_every(1e9).check(true);
  const Solution unbroken = job.run(options);
  const auto stopping_in = [&](std::string_view stage) {
    return Options(options).progress([stage](const Progress& now) { return now.stage() != stage; });
  };
  CHECK(job.failure(stopping_in("load")).code() == ErrorCode::cancelled);
  CHECK(snapshot_of(job.folder()).empty());

  double before = 0;
  for (const std::string_view stage : {"divide_and_conquer", "panel_reflectors", "deliver", "check"}) {
    CAPTURE(sink, stage);
    Solver solver(stopping_in(stage));
    Square<double> a(unbroken.a), u(kSmall);
    const Output<double> output =
        sink == Place::host ? u.output() : Output<double>::callback([](const auto&, auto) {});
    CHECK_THROWS_WITH(solver.solve(a.input(), output), contains("can go on from the checkpoint"));
    const Solution resumed = job.resume(snapshot_of(job.folder()), options);
    CHECK(has_same_bits(resumed, unbroken));
    CHECK(resumed.result.resumed_from() > std::exchange(before, resumed.result.resumed_from()));
  }
}

TEST_CASE("a checkpoint that is kept holds the finished solve until it is removed", "[checkpoint]") {
  const Job job{random_hermitian(kSmall), {.sink = Place::callback}};
  const Options options =
      Setup{Reduction::two_stage, 2}.tuned().checkpoint(job.folder()).keep_checkpoint(true).check(true);
  job.scratch.write("checkpoint/notes.txt", "mine");
  const Solution first = job.run(options), again = job.run(options);
  CHECK(snapshot_of(job.folder()).size() == 4);  // The others are the state, the vectors and the lock.
  CHECK(has_same_bits(first, again));
  CHECK_FALSE(has_stage(again.result, "band_reduction"));
  remove_checkpoint(options);
  CHECK(snapshot_of(job.folder()) == Snapshot{{"notes.txt", "mine"}});
}

}  // namespace
}  // namespace eig::solve_test
