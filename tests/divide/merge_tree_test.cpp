#include <map>
#include <string>

#include "device/entrywise.hpp"
#include "solved.hpp"
#include "support/catch.hpp"

using namespace eig::test;

namespace {

// Half of what the library allows a whole solve; the limit stops growing at n = 64.
template <class T>
void check(const Tridiagonal& t, const Solved& solved) {
  const double limit = 15 * std::sqrt(std::min(static_cast<double>(t.diagonal.size()), 64.0)) * kEpsilon<T>;
  const std::vector<double>& values = solved.values.front();
  CHECK(std::count(solved.values.begin(), solved.values.end(), values) == std::ssize(solved.values));
  CHECK(std::is_sorted(values.begin(), values.end()));
  CHECK(worst_pair(t, values, solved.z) <= limit);
  CHECK(worst_overlap(solved.z) <= limit);
}

auto constant(double value) {
  return [value](Index) { return value; };
}

Tridiagonal glued_wilkinson(Index n, double glue) {
  return tridiagonal(
      n, [](Index i) { return static_cast<double>(std::abs(i % 21 - 10)); },
      [&](Index i) { return i % 21 == 20 ? glue : 1; });
}

std::map<std::string, Tridiagonal> hard_matrices(Index n) {
  const auto falling = [n](Index i) {
    return std::pow(1e-30, static_cast<double>(i) / static_cast<double>(n));
  };
  const auto rising = [&](Index i) { return falling(n - 1 - i); };
  const auto random = [](Index i) { return noise(3, i); };
  return {
      {"zero", tridiagonal(n, constant(0), constant(0))},
      {"identity", tridiagonal(n, constant(1), constant(0))},
      {"nearly the identity", tridiagonal(n, constant(1), constant(3e-14))},
      {"nearly the identity in single precision", tridiagonal(n, constant(1), constant(1e-5))},
      {"diagonal", tridiagonal(n, random, constant(0))},
      {"second difference", tridiagonal(n, constant(2), constant(-1))},
      {"zero diagonal", tridiagonal(n, constant(0), random)},
      {"some zero couplings", tridiagonal(n, random, [](Index i) { return i % 5 == 0 ? 0 : noise(4, i); })},
      {"graded down", tridiagonal(n, falling, falling)},
      {"graded up", tridiagonal(n, rising, rising)},
      {"tiny", tridiagonal(n, constant(0), constant(1e-200))},
      {"Wilkinson, glued loosely", glued_wilkinson(n, 1e-12)},
      {"Wilkinson, glued tightly", glued_wilkinson(n, 1e-4)},
  };
}

}  // namespace

TEMPLATE_TEST_CASE("every small size is solved", "", float, double) {
  const int ranks = GENERATE(1, 3);
  const auto context = make_context(checked_ranks(ranks));
  // Tiny tiles take a launch for every few entries, so a GPU gets fewer sizes.
  for (Index n = 1; n <= 70; n += on_gpu() && n > 3 ? 11 : 1) {
    const Tridiagonal t = reduced_random(n);
    for (const Index leaf_size : {1, 2, 5, 32}) {
      const Index tile = (n + leaf_size) % 3 == 0 ? kDefaultDivideTile : 1 + n / 5;
      CAPTURE(ranks, n, leaf_size, tile);
      check<TestType>(t, solve_on<TestType>(*context, t, leaf_size, tile));
    }
  }
}

TEMPLATE_TEST_CASE("matrices that deflate are solved", "", float, double) {
  const int ranks = GENERATE(1, 3);
  const auto context = make_context(checked_ranks(ranks));
  for (const auto& named : hard_matrices(147)) {
    const Index leaf_size = ranks == 1 ? 32 : 2, tile = 40;
    CAPTURE(ranks, named.first);
    check<TestType>(named.second, solve_on<TestType>(*context, named.second, leaf_size, tile));
  }
}

TEMPLATE_TEST_CASE("large merges interpolate their far field", "", float, double) {
  constexpr bool kSingle = std::is_same_v<TestType, float>;
  const Index n = kSingle ? 1101 : 1601, tile = kSingle ? 64 : 128;
  const auto context = make_context(checked_ranks(2));
  const auto wobble = [](Index i) { return 1e-3 * noise(5, i); };
  const std::map<std::string, Tridiagonal> matrices{
      {"random", reduced_random(n)},
      {"two bands and a gap", tridiagonal(n, wobble, [](Index i) { return i % 2 == 0 ? 1 : 0.4; })},
      {"outliers", tridiagonal(
                       n, [&](Index i) { return i == n / 4 ? 9 : wobble(i); }, constant(-1))},
  };
  for (const auto& named : matrices) {
    CAPTURE(named.first);
    const Solved solved = solve_on<TestType>(*context, named.second, kLargestLeaf, tile);
    CHECK(solved.blocks.at(1) > 0);
    check<TestType>(named.second, solved);
  }
}

TEMPLATE_TEST_CASE("a column is the same in any slab, and padding is left alone", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const Index n = 45, column = 17;
  const DivideShape shape{n, 4, kEpsilon<T>, true, 16};
  HostMatrix<T> wide(0, 0), alone(0, 0);
  run_ranks(checked_ranks(1), [&](Rank& rank, Arena& arena) {
    MergeTree tree(arena, shape);
    SlabBuilder<T> wide_builder(arena, tree, n), narrow_builder(arena, tree, 1);
    const Matrix<T> x = arena.matrix<T>(n + 2, n + 1);
    fill(rank.queue, x, 7);
    tree.solve(rank, reduced_random(n));
    wide_builder.build(rank.queue, {0, n}, x.top_left(n, n));
    wide = get(rank.queue, x);
    narrow_builder.build(rank.queue, {n, n}, x.top_left(n, 0));
    narrow_builder.build(rank.queue, {column, column + 1}, x.block({0, n}, {column, column + 1}));
    alone = get(rank.queue, x);
  });
  CHECK(distance(wide, alone) <= 8 * kEpsilon<T>);

  HostMatrix<double> z(n, n);
  bool real_and_in_bounds = true;
  for (Index j = 0; j < wide.columns; ++j) {
    for (Index i = 0; i < wide.rows; ++i) {
      if (i < n && j < n) z(i, j) = real(wide(i, j));
      real_and_in_bounds &= i < n && j < n ? imag(wide(i, j)) == 0 : wide(i, j) == T{7};
    }
  }
  CHECK(real_and_in_bounds);
  CHECK(worst_overlap(z) <= 60 * kEpsilon<T>);
}

TEST_CASE("eigenvalues alone have the same bits, and a tree can be used again") {
  const Index n = 100;
  const Tridiagonal t = reduced_random(n);
  std::vector<double> values;
  run_ranks(checked_ranks(1), [&](Rank& rank, Arena& arena) {
    MergeTree tree(arena, {.n = n, .leaf_size = 5, .vectors = false});
    tree.solve(rank, glued_wilkinson(n, 1e-4));
    values = tree.solve(rank, t);
  });
  CHECK(values == solve_on<double>(*make_context(checked_ranks(2)), t, 5, 32).values.front());
}

TEST_CASE("a tridiagonal matrix that is not finite is refused") {
  Tridiagonal t = reduced_random(9);
  t.off_diagonal[4] = NAN;
  CHECK_THROWS_WITH(solve_on<double>(*make_context(checked_ranks(2)), t, 2, 4),
                    "row 4 of the tridiagonal matrix is not finite");
}

TEST_CASE("the workspace shrinks with the tile", "[cpu]") {
  const Index n = 110000;
  for (const Index tile : {64, 512, 4096}) {
    OwnArena of_tree, counting;
    const MergeTree tree(of_tree, {.n = n, .tile = tile});
    const SlabBuilder<double> builder(counting, tree, 16000);
    CHECK(counting.peak_bytes() <= 8 * n * tile * kBytes<double>);
  }
}
