// Subsets from either end, their neighbours, and cuts through a level.
#include "solve/arrays.hpp"
#include "solve/harness.hpp"

namespace eig::solve_test {

TEST_CASE("the smallest and the largest pairs, with their neighbours", "[subsets]") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Dense a = rounded(random_hermitian(kSmall), Precision::d);
  const std::vector<double> exact = reference_values(a);
  Solver solver(setup.tuned().set("smallest", "9"));
  const Solution low = solve(solver, a);
  verify(low, 0, 9);
  CHECK_FALSE(low.result.value_below());
  CHECK(std::abs(low.result.value_above().value() - exact[9]) < 1e-13);
  CHECK_FALSE(low.result.splits_level());

  solver.configure(setup.tuned().set("largest", "4"));
  const Solution high = solve(solver, a);
  verify(high, kSmall - 4, kSmall);
  CHECK(std::abs(high.result.value_below().value() - exact[kSmall - 5]) < 1e-13);
  CHECK_FALSE(high.result.value_above());

  solver.configure(setup.tuned().select_largest(kSmall + 1));
  CHECK_THAT(failure_of(solver, a).what(), contains("only 41"));
}

TEST_CASE("a cut through a degenerate level is noticed", "[subsets]") {
  const auto splits = [](const Dense& a, Index first, Index last) {
    Solver solver(one_rank().select_indices(first, last));
    return solve(solver, a).result.splits_level();
  };
  // The second level is split, as a grid or printed digits would split it.
  const Dense levels = with_spectrum({-1, 0, 0, 0, 0.5, 0.500001, 0.51, 2});
  CHECK(splits(levels, 0, 2));
  CHECK(splits(levels, 3, 4));
  CHECK(splits(levels, 0, 5));
  CHECK_FALSE(splits(levels, 1, 4));
  CHECK_FALSE(splits(levels, 0, 6));
  CHECK_FALSE(splits(levels, 2, 2));
  // These eigenvalues are close only beside the largest.
  CHECK_FALSE(splits(diagonal_matrix(20, [](Index i) { return std::pow(100, i); }), 0, 2));
}

}  // namespace eig::solve_test
