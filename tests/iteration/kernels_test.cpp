// The operations of the inverse iteration, against dense products.
#include "iteration/operations.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"

using namespace eig::test;

namespace {

// A random Hermitian band matrix, in full and on the device.
template <class W>
struct Problem {
  Bench bench;
  HostMatrix<W> dense;
  BandRows<W> rows;

  Problem(Index n, Index width) : dense(random_hermitian<W>(n, 1)), rows(bench.arena, n) {
    HostMatrix<W> diagonals(2 * width, n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n; ++i) {
        dense(i, j) = std::abs(i - j) <= width ? dense(i, j) / 8 : W{};
        if (i >= j && i - j <= width) diagonals(i - j, j) = dense(i, j);
      }
    }
    const BandMatrix<W> band(bench.arena, n, width);
    put(bench.queue, diagonals, band.diagonals);
    bench.queue.run<LayOutRows<W>>(band, rows, 0);
  }

  Vector<Shifted> jobs(const std::vector<Shifted>& list) {
    const Vector<Shifted> on_device = bench.arena.vector<Shifted>(std::ssize(list));
    bench.queue.upload(list, on_device);
    return on_device;
  }

  // Column k becomes (B - shift) times itself, for each job.
  [[nodiscard]] HostMatrix<W> multiplied(const std::vector<Shifted>& list, const HostMatrix<W>& x) const {
    HostMatrix<W> y = x;
    for (const auto& [k, index, shift] : list) {
      for (Index i = 0; i < x.rows; ++i) {
        y(i, k) = -shift * x(i, k);
        for (Index j = 0; j < x.rows; ++j) y(i, k) += dense(i, j) * x(j, k);
      }
    }
    return y;
  }
};

}  // namespace

TEMPLATE_TEST_CASE("the iteration divides twice by the shifted band, however its factor is cut", "", double,
                   Complex128) {
  using W = TestType;
  const auto [n, width] = GENERATE(std::pair<Index, Index>{1, 1}, std::pair<Index, Index>{32, 32},
                                   std::pair<Index, Index>{97, 5}, std::pair<Index, Index>{333, 32});
  Problem<W> problem(n, width);
  const std::vector<Shifted> list{{3, 0, -0.31}, {0, 1, 0.05}, {2, 2, 1.9}};
  const HostMatrix<W> start = random_matrix<W>(n, 4, 2);
  for (const Index length : {problem.rows.blocks(), Index{1}, lesser(4, problem.rows.blocks())}) {
    CAPTURE(n, width, length);
    const Segments segments{problem.rows.blocks(), length};
    const Matrix<W> x = problem.bench.put(start),
                    work = problem.bench.arena.template matrix<W>(segments.work_size(), 2);
    problem.bench.queue.template run<ApplyInverse<W>>(problem.rows, segments, problem.jobs(list), x, work);
    const HostMatrix<W> found = problem.bench.get(x);
    const double size = distance(found, HostMatrix<W>(n, 4));
    CHECK(distance(problem.multiplied(list, problem.multiplied(list, found)), start) <=
          500 * kEpsilon<W> * size);
  }
}

TEMPLATE_TEST_CASE("clusters become orthonormal, and their residuals are measured", "", double, Complex128) {
  using W = TestType;
  constexpr Index kN = 301, kCount = 11;
  Problem<W> problem(kN, 32);
  Bench& bench = problem.bench;
  const Matrix<W> x = bench.put(random_matrix<W>(kN, kCount, 2));
  const Vector<Range> clusters = bench.arena.vector<Range>(2);
  bench.queue.upload(std::vector<Range>{{0, 1}, {1, kCount}}, clusters);
  bench.queue.run<Orthonormalize<W>>(clusters, x);
  std::vector<Shifted> list;
  for (Index k = 0; k < kCount; ++k) list.push_back({k, k, 0.25});
  const Vector<Measured> found = bench.arena.vector<Measured>(kCount);
  bench.queue.run<MeasureVectors<W>>(problem.rows, problem.jobs(list), x, found);

  const HostMatrix<W> u = bench.get(x);
  const std::vector<Measured> measured = bench.queue.download(found);
  for (Index k = 0; k < kCount; ++k) host_view(list)[k].shift = host_view(measured)[k].value;
  const HostMatrix<W> residuals = problem.multiplied(list, u);
  const auto product = [](const HostMatrix<W>& a, Index p, const HostMatrix<W>& b, Index k) {
    W sum{};
    for (Index i = 0; i < kN; ++i) sum += conj(a(i, p)) * b(i, k);
    return modulus(sum);
  };
  for (Index k = 0; k < kCount; ++k) {
    CHECK(std::abs(product(u, k, u, k) - 1) < 1e-14);
    for (Index p = 1; p < k; ++p) CHECK(product(u, p, u, k) < 1e-15);
    CHECK(product(u, k, residuals, k) < 1e-14);
    CHECK(std::abs(std::sqrt(product(residuals, k, residuals, k)) - host_view(measured)[k].residual) < 1e-14);
  }
}
