// Checkpoints that must not be used, and saves that fail.
#include "checkpoint/job.hpp"

namespace eig::solve_test {
namespace {

const Setup kTwoRanks{Reduction::two_stage, 2};

void require_refused(const Job& job, const Snapshot& state, const Options& options,
                     const std::string& cause) {
  write_snapshot(state, job.folder());
  const Error error = job.failure(job.saving(options));
  CHECK(error.code() == ErrorCode::invalid_argument);
  CHECK_THAT(error.what(), contains(cause) && contains(job.folder()));
  CHECK_FALSE(error.input_overwritten());
  CHECK(snapshot_of(job.folder()) == state);
}

TEST_CASE("a checkpoint of another problem is refused by name, and left as it is", "[checkpoint]") {
  Dense b = definite(kSmall);
  Job job{random_hermitian(kSmall), {.sink = Place::in_place, .metric = {&b}}};
  const Options options = kTwoRanks.tuned();
  const std::vector<Snapshot> states = job.saves(options);
  for (const Snapshot& state : {states.front(), states.back()}) {
    require_refused(job, state, Options(options).select_smallest(3), "\"selection = smallest 3\"");
    require_refused(job, state, Options(options).set("bandwidth", "2"), "it has \"bandwidth = 4\"");
    require_refused(job, state, Options(options).metric_threshold(0.5), "metric-threshold = 0.5");
    require_refused({job.a, {.precision = Precision::z, .metric = {&b}}}, state, options, "precision = z");
    require_refused({job.a}, state, options, "metric = none");
    require_refused({random_hermitian(7)}, state, options, "n = 7");

    for (Dense* const changed : {&job.a, &b}) {
      const Entry before = (*changed)(30, 2);
      (*changed)(30, 2) = std::nextafter(before.real(), 9.0);
      (*changed)(2, 30) = (*changed)(30, 2);
      require_refused(job, state, options, changed == &b ? "entries of B differ" : "entries of A differ");
      (*changed)(30, 2) = before;
      (*changed)(2, 30) = std::conj(before);
    }
    job.call.triangle = job.call.triangle == Triangle::lower ? Triangle::upper : Triangle::lower;
    CHECK(job.resume(state, options).result.resumed_from() > 0);
  }
}

TEST_CASE("a damaged checkpoint is refused by the name of its file", "[checkpoint]") {
  const Dense b = definite(kSmall);
  const Job job{random_hermitian(kSmall), {.sink = Place::in_place, .metric = {&b}}};
  const Options options = kTwoRanks.tuned();
  const std::vector<Snapshot> states = job.saves(options);
  int files = 0;
  for (Snapshot state : {states[1], states.end()[-2], states.back()}) {
    const std::string records = state.at("checkpoint-state.eigmg");
    std::erase_if(state, [&](const auto& file) {
      return records.find(file.first) == std::string::npos &&
             file.first.find("-state.") == std::string::npos && !file.second.empty();
    });
    for (const auto& [name, content] : state) {
      if (content.empty()) continue;
      CAPTURE(name);
      ++files;
      Snapshot damaged = state;
      damaged[name][200] ^= 4;
      require_refused(job, damaged, options, "is damaged: " + name);
      damaged[name] = content.substr(0, 150);
      require_refused(job, damaged, options, "is damaged: " + name);
      damaged.erase(name);
      if (name != "checkpoint-state.eigmg") require_refused(job, damaged, options, name + " is missing");
    }
  }
  CHECK(files == 12);

  Snapshot later = states.back();
  later["checkpoint-state.eigmg"].replace(17, 1, "2");
  require_refused(job, later, options, "has format 2");
}

// The checksums cannot see this, as they were taken of the wrong numbers.
TEST_CASE("a resumed result is certified as a whole", "[checkpoint]") {
  const Job job{random_hermitian(kSmall)};
  const std::vector<Snapshot> states = job.saves(kTwoRanks.tuned());
  Snapshot state = states.end()[-2];
  edit_record(state, "slabs.images", [](std::string& bytes) { std::fill_n(bytes.begin(), 8, '\0'); });
  write_snapshot(state, job.folder());
  const Error error = job.failure(job.saving(kTwoRanks.tuned()));
  CHECK(error.code() == ErrorCode::check_failed);
  CHECK_THAT(error.what(), contains("complete orthonormal basis") && contains("to solve afresh"));
}

TEST_CASE("each write of a save can fail, and the solve then goes on from the last good one",
          "[checkpoint]") {
  const Index n = 13;
  const Dense b = definite(n);
  const Job job{random_hermitian(n), {.sink = Place::in_place, .metric = {&b}}};
  const Options options =
      job.saving(Setup{Reduction::two_stage, GENERATE(1, 2)}.tuned({.block_width = 4, .slab_width = 5}))
          .check(true);
  Solver solver(options);
  const Solution unbroken = solve(solver, job.a, job.call);
  const int calls = with_failing_call(-1, 0, [&] { solve(solver, job.a, job.call); });
  REQUIRE(calls > 60);
  for (int k = 0; k < calls; ++k) {
    CAPTURE(k);
    const bool is_full = k % 2 == 0;
    with_failing_call(k, is_full ? ENOSPC : EIO, [&] {
      const Error error = failure_of(solver, job.a, job.call);
      CHECK(error.code() == (is_full ? ErrorCode::disk_space : ErrorCode::io));
      CHECK_THAT(error.what(),
                 contains(job.folder()) && contains(is_full ? "No space left" : "Input/output error"));
    });
    REQUIRE(has_same_bits(solve(solver, job.a, job.call), unbroken));
  }
}

TEST_CASE("a folder that cannot serve is refused before the solve", "[checkpoint]") {
  const Job job{random_hermitian(kSmall)};
  const Options options = job.saving(one_rank());
  CHECK_THAT(job.failure(one_rank().checkpoint(job.scratch.write("file", "") / "below")).what(),
             contains("cannot write the checkpoint in"));

  std::string second;
  std::ignore = job.run(Options(options).progress([&](const Progress&) {
    if (second.empty()) second = job.failure(options).what();
    return true;
  }));
  CHECK_THAT(second, contains("another solve is using the checkpoint"));

  const Input<double> huge =
      Input<double>::callback(Index{1} << 27, [](const auto&) { FAIL("the matrix was read"); });
  CHECK(code_of([&] { Solver(options).solve(huge); }) == ErrorCode::disk_space);
  CHECK(snapshot_of(job.folder()).empty());
}

}  // namespace
}  // namespace eig::solve_test
