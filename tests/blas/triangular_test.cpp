// Triangular solves whose operands are too large for one call of the BLAS.
#include "blas/triangular.hpp"

#include <sys/mman.h>

#include "support/backend.hpp"
#include "support/catch.hpp"

namespace eig::test {
namespace {

constexpr Index kOrder = 11, kOther = 7;

// A lower triangle that is far from singular, with `above` in the other triangle.
template <class T>
HostMatrix<T> lower_triangle(double above) {
  HostMatrix<T> l = random_matrix<T>(kOrder, kOrder, 1);
  for (Index j = 0; j < kOrder; ++j) {
    for (Index i = 0; i < j; ++i) l(i, j) = convert<T>(above);
    l(j, j) += convert<T>(4.0);
  }
  return l;
}

// Multiplies a random x by the triangle, divides again, and returns the distance from x. `place` puts a
// matrix where the division finds it.
template <class T, class Place>
double error_of_division(Bench& bench, bool from_left, bool is_adjoint, Index largest, const Place& place) {
  const HostMatrix<T> x = random_matrix<T>(from_left ? kOrder : kOther, from_left ? kOther : kOrder, 2);
  const Operand<T> whole{bench.put(lower_triangle<T>(0)), is_adjoint}, plain = bench.put(x);
  const Matrix<T> product = bench.put(x);
  gemm(bench.queue, 1, from_left ? whole : plain, from_left ? plain : whole, 0, product);

  const Matrix<T> b = place(bench.get(product));
  const Operand<T> l{place(lower_triangle<T>(NAN)), is_adjoint};
  from_left ? solve_left(bench.queue, l, b, largest) : solve_right(bench.queue, b, l, largest);
  return distance(bench.get(b), x);
}

TEMPLATE_TEST_CASE("a triangular solve is right however its operands are cut", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const bool from_left = GENERATE(false, true), is_adjoint = GENERATE(false, true);
  const Index largest = GENERATE(Index{1}, Index{70}, kLargestOperand);
  CAPTURE(from_left, is_adjoint, largest);
  Bench bench;
  const auto place = [&](const HostMatrix<T>& host) { return bench.put(host); };
  CHECK(error_of_division<T>(bench, from_left, is_adjoint, largest, place) < 100 * kEpsilon<T>);
}

TEST_CASE("a triangular solve takes operands that span more than 2^31 elements", "[cpu]") {
  constexpr Index kLd = Index{1} << 29, kBytesMapped = kOrder * kLd * kBytes<float>;
  const bool from_left = GENERATE(false, true), is_adjoint = GENERATE(false, true);
  CAPTURE(from_left, is_adjoint);
  void* const start =
      mmap(nullptr, kBytesMapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(start != MAP_FAILED);
  Bench bench;
  Index top = 0;
  const auto place = [&](const HostMatrix<float>& host) {
    const Matrix<float> wide{static_cast<float*>(start) + top, host.rows, host.columns, kLd};
    top += host.rows;
    put(bench.queue, host, wide);
    return wide;
  };
  CHECK(error_of_division<float>(bench, from_left, is_adjoint, kLargestOperand, place) <
        100 * kEpsilon<float>);
  munmap(start, kBytesMapped);
}

}  // namespace
}  // namespace eig::test
