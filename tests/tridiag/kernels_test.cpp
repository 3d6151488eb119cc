#include "blas/gemm.hpp"
#include "host/workers.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"
#include "tridiag/bulge_chase.hpp"
#include "tridiag/one_stage.hpp"
#include "tridiag/panel_qr.hpp"

using namespace eig::test;

namespace {

template <class T>
struct Factors {
  HostMatrix<T> a, v, t, product;  // The product is Q R.
};

template <class T>
Factors<T> factor(bool gpu, const HostMatrix<T>& panel, bool by_columns = false) {
  Bench bench(gpu);
  const Index m = panel.rows, w = panel.columns;
  const Matrix<T> a = bench.put(panel), v = bench.arena.matrix<T>(m, w), t = bench.arena.matrix<T>(w, w);
  PanelQr<T> qr(bench.arena, w);
  if (by_columns) qr.go_by_columns();
  qr.factor(bench.queue, a, v, t, bench.arena.vector<T>(w));
  HostMatrix<T> upper = bench.get(a);
  for (Index j = 0; j < w; ++j) {
    for (Index i = j + 1; i < m; ++i) upper(i, j) = T{};
  }
  const Matrix<T> r = bench.put(upper), first = bench.arena.matrix<T>(w, w),
                  second = bench.arena.matrix<T>(w, w);
  gemm(bench.queue, 1, adjoint(v), r, 0, first);
  gemm(bench.queue, 1, t, first, 0, second);
  gemm(bench.queue, -1, v, second, 1, r);
  return {bench.get(a), bench.get(v), bench.get(t), bench.get(r)};
}

// Q is unitary if T + T^H = T^H V^H V T. This returns the largest error in that.
template <class T>
double departure(Factors<T> factors) {
  const Index w = factors.t.rows;
  HostMatrix<T> u(factors.v.rows, w), squared(w, w), sum(w, w);
  Gemm<T>{T(1), factors.v.view(), factors.t.view(), T{}, u.view()}.cpu();
  Gemm<T>{T(1), adjoint(u.view()), u.view(), T{}, squared.view()}.cpu();
  for (Index j = 0; j < w; ++j) {
    for (Index i = 0; i < w; ++i) sum(i, j) = factors.t(i, j) + conj(factors.t(j, i));
  }
  return distance(squared, sum);
}

// The band and the reflectors after the first sweeps, which run so many at once.
template <class T>
std::pair<HostMatrix<T>, HostMatrix<T>> chase(bool gpu, Index n, Index b, Index sweeps, Index at_once) {
  Bench bench(gpu);
  HostMatrix<T> diagonals = random_matrix<T>(2 * b, n, 1);
  for (Index j = 0; j < n; ++j) {
    diagonals(0, j) = real(diagonals(0, j));
    for (Index i = lesser(b + 1, n - j); i < 2 * b; ++i) diagonals(i, j) = T{};
  }
  const BandMatrix<T> band(bench.arena, n, b);
  put(bench.queue, diagonals, band.diagonals);
  const Matrix<T> reflectors = bench.put(HostMatrix<T>(n - 1, sweeps));
  const Vector<int> progress = bench.arena.vector<int>(ChaseSweeps<T>::progress_size(n, b, sweeps));
  for (Index k = 0; k < ceil_div(sweeps, at_once); ++k) {
    const Range own = Range{0, sweeps}.piece(k, at_once);
    fill(bench.queue, progress, 0);
    bench.queue.run<ChaseSweeps<T>>(band, own.shifted(1), reflectors.block({own.begin, n - 1}, own),
                                    progress);
  }
  return {bench.get(band.diagonals), bench.get(reflectors)};
}

template <class T>
HostMatrix<T> column_step(bool gpu, Index m) {
  Bench bench(gpu);
  const Matrix<T> out = bench.put(random_matrix<T>(m + 2, 6, 1));
  const Vector<T> x = out.column(0).first(m), y = out.column(1).first(m), message = out.column(2);
  const UpdateSlot<T> slot{out.block({0, m}, {4, 6})};
  bench.queue.run<FormReflector<T>>(x, message);
  bench.queue.run<FinishColumn<T>>(message, y, slot, x, out.column(3));
  return bench.get(out);
}

}  // namespace

TEMPLATE_TEST_CASE("a panel of any shape and rank is Q R", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const Extent shape = GENERATE(Extent{1, 1}, Extent{1, 5}, Extent{9, 64}, Extent{300, 64}, Extent{70, 150},
                                Extent{333, 150}, Extent{3000, 33});
  const bool deficient = GENERATE(false, true);
  auto panel = random_matrix<T>(shape.rows, shape.columns, 1);
  for (Index j = 0; deficient && j < shape.columns; ++j) {
    const std::array<Real<T>, 4> scales{0, 1, std::numeric_limits<Real<T>>::min(), 1};
    for (Index i = 0; i < shape.rows; ++i) panel(i, j) = T(scales.at(static_cast<std::size_t>(j % 4)));
  }
  CAPTURE(shape.rows, shape.columns, deficient);
  const double limit = 200 * std::sqrt(shape.rows) * kEpsilon<T>;
  const Factors<T> got = factor(on_gpu(), panel);
  CHECK(distance(got.product, panel) <= limit);
  if (!deficient) {
    const Factors<T> twin = factor(false, panel, true);
    CHECK(distance(got.a, twin.a) <= 10 * limit);
    CHECK(distance(got.v, twin.v) <= 10 * limit);
    CHECK(distance(got.t, twin.t) <= 10 * limit);
  }
}

// These take one pass over the Gram matrix, two, or the steps by columns. Only the last gives those steps'
// bits.
TEMPLATE_TEST_CASE("a panel's Q is unitary at any condition number", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const Index m = 700, w = GENERATE(17, 32, 64);
  const double digits = GENERATE(0.0, 0.03, 0.1, 0.3, 0.45, 0.55, 0.9);
  const bool is_chain = GENERATE(false, true);
  // Each column is near the first, or near a sum of those before it, as in Kahan's matrix.
  auto panel = random_matrix<T>(m, w, 1);
  const auto independent = panel;
  const auto small = static_cast<Real<T>>(std::pow(kEpsilon<T>, digits));
  const auto step = static_cast<Real<T>>(std::pow(small, -1.0 / static_cast<double>(w)) - 1);
  for (Index i = 0; i < m; ++i) {
    T sum = panel(i, 0);
    for (Index j = 1; j < w; sum += independent(i, j++))
      panel(i, j) = is_chain ? panel(i, j) - step * sum : small * panel(i, j) + (1 - small) * panel(i, 0);
  }
  CAPTURE(w, digits, is_chain);
  const Factors<T> got = factor(on_gpu(), panel), by_columns = factor(false, panel, true);
  CHECK(distance(got.product, panel) <= 4 * distance(by_columns.product, panel));
  if (digits < 0.4) CHECK(distance(got.v, factor(on_gpu(), panel, true).v) > 0);
  CHECK(departure(got) <= 4 * departure(by_columns));
}

TEST_CASE("a panel too tall for shared memory is Q R", "[gpu]") {
  const DeviceTraits card = Bench().device->traits();
  const Index rows = card.multiprocessors * card.shared_bytes / (kLeafColumns * kBytes<Complex128>)+1;
  const auto panel = random_matrix<Complex128>(rows, kLeafColumns, 1);
  CHECK(distance(factor(true, panel, true).product, panel) <= 200 * std::sqrt(rows) * kEpsilon<double>);
}

TEMPLATE_TEST_CASE("the chase kernels match their twin", "[gpu]", EIG_TEST_SCALARS) {
  using T = TestType;
  const Index b = GENERATE(1, 3, 32, 33, 64, 65, 128, 200), n = 4 * b + 9, sweeps = 4;
  const auto got = chase<T>(true, n, b, sweeps, sweeps), twin = chase<T>(false, n, b, sweeps, sweeps);
  CAPTURE(b);
  CHECK(distance(got.first, twin.first) <= 5000 * kEpsilon<T>);
  CHECK(distance(got.second, twin.second) <= 5000 * kEpsilon<T>);
}

// The longer bands have more stations than a card can hold at once.
TEMPLATE_TEST_CASE("a chase on the card gives the same bits however its sweeps are grouped", "[gpu]",
                   EIG_TEST_SCALARS) {
  using T = TestType;
  const auto [b, n, sweeps] = GENERATE(table<Index, Index, Index>(
      {{1, 2500, 2499}, {2, 2501, 2500}, {32, 700, 699}, {64, 19000, 300}, {128, 19000, 150}}));
  const auto apart = chase<T>(true, n, b, sweeps, 7), together = chase<T>(true, n, b, sweeps, sweeps);
  CAPTURE(n, sweeps);
  CHECK(distance(apart.first, together.first) == 0);
  CHECK(distance(apart.second, together.second) == 0);
}

TEMPLATE_TEST_CASE("a chase on threads gives the bits of one sweep after another", "[cpu]",
                   EIG_TEST_SCALARS) {
  using T = TestType;
  const Index b = GENERATE(1, 5, 32), n = 803, sweeps = 401;
  const auto alone = chase<T>(false, n, b, sweeps, 1);
  const Workers workers(4);
  const auto together = chase<T>(false, n, b, sweeps, sweeps);
  CAPTURE(b);
  CHECK(distance(alone.first, together.first) == 0);
  CHECK(distance(alone.second, together.second) == 0);
}

TEMPLATE_TEST_CASE("the one-stage kernels match their twins", "[gpu]", EIG_TEST_SCALARS) {
  const Index m = GENERATE(1, 2, 2500);
  CHECK(distance(column_step<TestType>(true, m), column_step<TestType>(false, m)) <=
        500 * kEpsilon<TestType>);
}
