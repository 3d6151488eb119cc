// The progress callback, and cancelling through it.
#include <algorithm>
#include <thread>
#include <utility>

#include "solve/harness.hpp"

namespace eig::solve_test {

TEST_CASE("progress names every stage on the calling thread, and rises to 1") {
  EIG_FOR_EACH_SETUP(1, 3);
  std::vector<std::string> stages;
  std::vector<double> fractions;
  bool on_this_thread = true;
  const auto record = [&, caller = std::this_thread::get_id()](const Progress& now) {
    on_this_thread = on_this_thread && std::this_thread::get_id() == caller;
    stages.emplace_back(now.stage());
    fractions.push_back(now.fraction());
    return true;
  };
  Solver solver(setup.tuned().check(true).progress(record));
  const Solution solution = solve(solver, random_hermitian(kSmall));
  verify(solution);
  CHECK(on_this_thread);
  for (const StageTime& stage : solution.result.stages())
    CHECK(std::count(stages.begin(), stages.end(), stage.name) > 0);
  REQUIRE(fractions.size() > 2);
  CHECK(std::is_sorted(fractions.begin(), fractions.end()));
  CHECK(fractions.front() == 0);
  CHECK(fractions.end()[-2] > 0.5);
  CHECK(fractions.end()[-2] < 1);
  CHECK(fractions.back() == 1);
}

TEST_CASE("a solve can be cancelled in any stage, and the solver works afterwards") {
  EIG_FOR_EACH_SETUP(1, 3);
  std::string last_stage;
  int calls_after = 0;
  Solver solver(setup.tuned().check(true).progress([&](const Progress& now) {
    if (calls_after > 0 || now.stage() == last_stage) ++calls_after;
    return calls_after == 0;
  }));
  const Dense a = random_hermitian(kSmall);
  for (const char* stage : {"load", "divide_and_conquer", "deliver", "check"}) {
    last_stage = stage;
    const Error error =
        failure_of(solver, a, {.sink = last_stage == "check" ? Place::in_place : Place::host});
    CHECK(error.code() == ErrorCode::cancelled);
    CHECK(error.input_overwritten() == (last_stage == "check"));
    CHECK(std::exchange(calls_after, 0) == 1);
  }
  last_stage.clear();
  verify(solve(solver, a));
}

}  // namespace eig::solve_test
