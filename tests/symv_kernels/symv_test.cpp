#include "symv_kernels/symv.hpp"

#include <iostream>

#include "support/catch.hpp"
#include "support/triangle.hpp"
#include "symv_kernels/hemm.hpp"

using namespace eig::test;

namespace {

template <class T>
HostMatrix<T> trailing_product(const HostMatrix<T>& a, const HostMatrix<T>& x, Index first) {
  HostMatrix<T> y(a.rows - first, 1);
  for (Index i = first; i < a.rows; ++i) {
    Complex128 sum{};
    for (Index j = first; j < a.rows; ++j)
      sum += convert<Complex128>(conj(a(j, i))) * convert<Complex128>(x(j, 0));
    y(i - first, 0) = convert<T>(sum);
  }
  return y;
}

}  // namespace

TEMPLATE_TEST_CASE("the ranks' parts of a product sum to the whole", "", EIG_TEST_SCALARS) {
  using T = TestType;
  struct Case {
    Index n, width;
    int ranks;
  };
  const Case c =
      GENERATE(Case{1, 1, 1}, Case{7, 3, 8}, Case{41, 5, 3}, Case{300, 130, 2}, Case{2203, 512, 2});
  const auto a = random_hermitian<T>(c.n, 1);
  const auto x = random_matrix<T>(c.n, 1, 2);
  Bench bench;
  for (const Index first : {Index{0}, c.n / 3, lesser(c.width, c.n - 1), c.n - 1}) {
    const Matrix<T> on_device = bench.put(x), by_symv = bench.put(HostMatrix<T>(c.n - first, 1));
    const Matrix<T> by_gemm = bench.put(HostMatrix<T>(c.n - first, 1));
    for (int rank = 0; rank < c.ranks; ++rank) {
      const Distribution dist{c.n, c.width, c.ranks, rank};
      const LowerTriangle<T> blocks(bench.arena, dist);
      const VectorProduct<T> product(bench.arena, dist);
      const Vector<T> y = bench.arena.vector<T>(c.n);
      scatter(bench.queue, a, blocks);
      product.attach(bench.queue, blocks.held());
      product.multiply(bench.queue, first, on_device.column(0), y);
      bench.queue.run<Add<T>>(y.from(first).as_column(), by_symv);
      Hemm<T>(bench.arena, c.n, HemmKernel::gemm)
          .add(bench.queue, blocks, first, on_device.rows_from(first), by_gemm);
    }
    CAPTURE(c.n, c.width, first);
    const auto want = trailing_product(a, x, first);
    CHECK(distance(bench.get(by_symv), want) <= 8 * static_cast<double>(c.n) * kEpsilon<T>);
    CHECK(distance(bench.get(by_gemm), want) <= 8 * static_cast<double>(c.n) * kEpsilon<T>);
  }
}

template <class T>
void expect_products_like_gemm(HemmKernel kernel, Index columns) {
  struct Case {
    Index n, width, first;
    int ranks;
  };
  const Case c = GENERATE_COPY(Case{1, 64, 0, 1}, Case{131, 64, columns, 3}, Case{1003, 448, 192, 2},
                               Case{4231, 64, 0, 1}, Case{4301, 2048, columns, 1},
                               Case{on_gpu() ? 6661 : 300, 2048, 0, 1});
  Bench bench;
  if (on_gpu() && !bench.device->traits().fp64_tensor_cores) {
    std::cout << "SKIPPED: the tensor-core product needs a card with FP64 tensor cores\n";
    return;
  }
  const auto a = random_hermitian<T>(c.n, 1);
  const Matrix<T> x = bench.put(random_matrix<T>(c.n - c.first, columns, 2));
  std::vector<Matrix<T>> sums;
  sums.reserve(3);
  for (int k = 0; k < 3; ++k) sums.push_back(bench.put(random_matrix<T>(x.rows, x.columns, 3)));
  for (int rank = 0; rank < c.ranks; ++rank) {
    const LowerTriangle<T> blocks(bench.arena, {c.n, c.width, c.ranks, rank});
    scatter(bench.queue, a, blocks);
    for (std::size_t k = 0; k < sums.size(); ++k)
      Hemm<T>(bench.arena, c.n, k > 0 ? kernel : HemmKernel::gemm)
          .add(bench.queue, blocks, c.first, x, sums[k]);
  }
  CAPTURE(c.n, c.width, c.first);
  CHECK(distance(bench.get(sums[1]), bench.get(sums[0])) <= (8 + static_cast<double>(c.n)) * kEpsilon<T>);
  CHECK(distance(bench.get(sums[1]), bench.get(sums[2])) == 0);
}

TEST_CASE("the split product for 64 columns matches GEMM's, and repeats its bits") {
  expect_products_like_gemm<float>(HemmKernel::split, 64);
}

TEMPLATE_TEST_CASE("the product for 32 columns matches GEMM's, and repeats its bits", "", float, double) {
  expect_products_like_gemm<TestType>(HemmKernel::strips, 32);
}

TEST_CASE("symv reaches offsets past 2^31 and 2^32 in one block column", "[gpu]") {
  const Index n = 3000, ld = Index{1} << 21, width = 2304, size = ld * width;
  REQUIRE(size > Index{1} << 32);
  Bench bench;
  if (bench.device->free_bytes() < size * kBytes<float> + (Index{1} << 30)) {
    std::cout << "SKIPPED: symv with offsets past 2^32 needs 19 GiB on the card\n";
    return;
  }
  const auto a = random_hermitian<float>(n, 1);
  const auto x = random_matrix<float>(n, 1, 2);
  const std::vector blocks{bench.arena.vector<float>(size).as_matrix(n, width, ld),
                           bench.arena.matrix<float>(n - width, n - width)};
  bench.queue.transfer(a.view().column_range({0, width}), blocks[0]);
  bench.queue.transfer(a.view().block({width, n}, {width, n}), blocks[1]);
  const VectorProduct<float> product(bench.arena, {n, width});
  const Vector<float> y = bench.arena.vector<float>(n);
  product.attach(bench.queue, blocks);
  product.multiply(bench.queue, 0, bench.put(x).column(0), y);
  CHECK(distance(bench.get(y.as_column()), trailing_product(a, x, 0)) <= 8 * n * kEpsilon<float>);
}
