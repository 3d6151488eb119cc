#include "access/load.hpp"

#include "support/access.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/triangle.hpp"

using namespace eig::test;

namespace {

constexpr Index kOrder = 300, kWidth = 70;

template <class T>
HostMatrix<T> load(const HostMatrix<T>& stored, bool upper, int ranks, int& exponent) {
  HostMatrix<T> loaded(kOrder, kOrder);
  run_ranks(checked_ranks(ranks), [&](Rank& rank, Arena& arena) {
    const Distribution dist{kOrder, kWidth, ranks, rank.index};
    const LowerTriangle<T> a(arena, dist);
    MatrixAccess source = open_array(stored.view(), nullptr, upper);
    const Profile profile = Loader<T>(arena, dist, upper).load(rank, source, a);
    const int found = normalize(rank.queue, a, profile, 0);
    gather(rank.queue, a, loaded);
    if (rank.index == 0) exponent = found;
  });
  return loaded;
}

}  // namespace

TEMPLATE_TEST_CASE("loading reads one triangle and scales it exactly", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const bool upper = GENERATE(false, true);
  auto want = random_hermitian<T>(kOrder, 1);
  want(kOrder - 1, 0) = want(0, kOrder - 1) = T(1.5);
  auto stored = want;
  for (Index j = 0; j < kOrder; ++j) {
    for (Index i = 0; i < kOrder; ++i) {
      stored(i, j) = (upper ? i > j : i < j) ? T(NAN) : stored(i, j) * Real<T>(0x1p40);
      if (i < j / kWidth * kWidth) want(i, j) = T{};
    }
  }
  int exponent = 0;
  CHECK(distance(load(stored, upper, 3, exponent), want) == 0);
  CHECK(exponent == 40);

  (upper ? stored(75, 290) : stored(290, 75)) = from_parts<T>(kIsComplex<T> ? 0 : INFINITY, INFINITY);
  CHECK_THROWS_WITH(load(stored, upper, 3, exponent),
                    concatenate("the matrix holds a NaN or an infinity at ",
                                upper ? "row 75, column 290" : "row 290, column 75", " (counting from 0)"));

  stored(75, 290) = stored(290, 75) = T{};
  stored(299, 299) = T(NAN);
  CHECK_THROWS_WITH(load(stored, upper, 3, exponent),
                    "the matrix holds a NaN or an infinity at row 299, column 299 (counting from 0)");
}
