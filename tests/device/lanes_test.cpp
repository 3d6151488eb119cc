#include "blas/gemm.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"

using namespace eig::test;

TEST_CASE("every lane runs products") {
  Bench bench;
  HostMatrix<double> twos(40, 40), expected(40, 40);
  std::ranges::fill(twos.entries, 2);
  std::ranges::fill(expected.entries, 160);
  const Matrix<double> a = bench.put(twos);
  for (const LaneTraits& each : kLaneTable) {
    const Matrix<double> c = bench.put(twos);
    gemm(bench.device->queue(each.lane), 1, a, a, 0, c);
    CHECK(distance(get(bench.device->queue(each.lane), c), expected) == 0);
  }
}
