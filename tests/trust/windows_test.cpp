// The proof that iterated eigenvectors are orthogonal.
#include "trust/injector.hpp"
#include "trust/trials.hpp"

namespace eig::solve_test {

TEST_CASE("a solve notices windows that are too short", "[iteration]") {
  const int ranks = GENERATE(1, 3);
  std::vector<double> values(60);
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = k < 30 ? 0.4 + 1e-5 * static_cast<double>(k) : static_cast<double>(k) / 60;
  const Dense a = with_spectrum(values);
  Injector injector;
  Solver solver(Setup{Reduction::two_stage, ranks, true}.tuned());
  const Solution solution = solve(solver, a);
  verify(solution);
  REQUIRE(solution.result.iterated_vectors() == 60);

  injector.after_windows = [](std::vector<Index>& starts) {
    for (Index& start : starts) ++start;
  };
  const Error error = failure_of(solver, a, {.sink = Place::callback});
  CHECK(error.code() == ErrorCode::check_failed);
  CHECK_THAT(error.what(), contains("do not bound the overlap"));
}

}  // namespace eig::solve_test
