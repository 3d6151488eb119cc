#include "blas/gemm_engine.hpp"
#include "blas/small_gemm.hpp"
#include "device/entrywise.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"

using namespace eig::test;

TEMPLATE_TEST_CASE("gemm is right however its operands are cut", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const Index m = 7, n = 9, k = GENERATE(0, 11), largest = GENERATE(Index{40}, kLargestOperand);
  const bool flip_a = GENERATE(false, true), flip_b = GENERATE(false, true);
  const auto a = random_matrix<T>(flip_a ? k : m, flip_a ? m : k, 1);
  const auto b = random_matrix<T>(flip_b ? n : k, flip_b ? k : n, 2);
  auto want = random_matrix<T>(m, n, 3);

  Bench bench;
  const Matrix<T> c = bench.put(want);
  gemm(bench.queue, -1, {bench.put(a), flip_a}, {bench.put(b), flip_b}, 1, c, largest);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m; ++i) {
      for (Index l = 0; l < k; ++l) {
        want(i, j) -= (flip_a ? conj(a(l, i)) : a(i, l)) * (flip_b ? conj(b(j, l)) : b(l, j));
      }
    }
  }
  CHECK(distance(bench.get(c), want) <= 100 * kEpsilon<T>);
}

TEMPLATE_TEST_CASE("a small product is right for any shape, and skipped if its condition fails", "",
                   EIG_TEST_SCALARS) {
  using T = TestType;
  // These have one tile, many tiles, a few slices of each tile, and the most slices.
  const auto [m, n, k] =
      GENERATE(table<Index, Index, Index>({{1, 16, 1}, {4200, 33, 70}, {65, 40, 333}, {32, 17, 16380}}));
  const bool flip_a = GENERATE(false, true), flip_b = GENERATE(false, true);
  const double beta = flip_a == flip_b ? 0 : 0.5;
  auto a = random_matrix<T>(flip_a ? k : m, flip_a ? m : k, 1),
       b = random_matrix<T>(flip_b ? n : k, flip_b ? k : n, 2);
  auto before = random_matrix<T>(m, n, 3), want = random_matrix<T>(m, n, 3);
  Gemm<T>{T(-1), {a.view(), flip_a}, {b.view(), flip_b}, convert<T>(beta), want.view()}.cpu();

  Bench bench;
  const Matrix<T> c = bench.put(before);
  const Vector<int> flag = bench.arena.vector<int>(1);
  fill(bench.queue, flag, 7);
  const auto multiply = [&](int value) {
    small_gemm(bench.queue, -1, {bench.put(a), flip_a}, {bench.put(b), flip_b}, beta, c, {flag, value});
    return bench.get(c);
  };
  CHECK(distance(multiply(8), before) == 0);
  if (beta == 0) fill(bench.queue, c, T(NAN));
  CHECK(distance(multiply(7), want) <= 3 * static_cast<double>(k + 2) * kEpsilon<T>);
}

TEST_CASE("a product for the lower part alone is right there") {
  const Index n = GENERATE(9, 1030), m = n + 5, k = 3;
  const auto a = random_matrix<double>(m, k, 1), b = random_matrix<double>(n, k, 2);
  const auto before = random_matrix<double>(m, n, 3);
  Bench bench;
  const Matrix<double> c = bench.put(before);
  GemmEngine<double>(bench.arena, {}).add_to_lower(bench.queue, -1, bench.put(a), adjoint(bench.put(b)), c);
  const auto after = bench.get(c);
  auto want = after;
  for (Index j = 0; j < n; ++j) {
    for (Index i = j; i < m; ++i) {
      want(i, j) = before(i, j);
      for (Index l = 0; l < k; ++l) want(i, j) -= a(i, l) * b(j, l);
    }
  }
  CHECK(distance(after, want) <= 100 * kEpsilon<double>);
}

TEST_CASE("a large gemm of odd sizes is right") {
  const Index m = 1025, n = 1023, k = 1027;
  const auto a = random_matrix<double>(k, m, 1), b = random_matrix<double>(k, n, 2);
  const auto before = random_matrix<double>(m, n, 3);
  Bench bench;
  const Matrix<double> c = bench.put(before);
  gemm(bench.queue, 1, adjoint(bench.put(a)), bench.put(b), 0.5, c);
  const auto after = bench.get(c);
  for (const Index j : {Index{0}, n - 1}) {
    for (const Index i : {Index{0}, m - 2, m - 1}) {
      double want = before(i, j) / 2;
      for (Index l = 0; l < k; ++l) want += a(l, i) * b(l, j);
      CHECK(std::abs(after(i, j) - want) < 1e-12);
    }
  }
}

TEST_CASE("a product that fills the card with large tiles is right at any alignment", "[gpu]") {
  const Index m = 4100, n = 3090, k = 514, offset = GENERATE(1, 2);
  const bool flip_a = GENERATE(false, true), flip_b = GENERATE(false, true);
  const double beta = flip_a == flip_b ? 0 : 0.5;
  auto a = random_matrix<double>((flip_a ? k : m) + offset, flip_a ? m : k, 1);
  auto b = random_matrix<double>(flip_b ? n : k, flip_b ? k : n, 2);
  auto want = random_matrix<double>(m, n, 3);
  Bench bench;
  const Matrix<double> c = bench.put(want);
  if (beta == 0) fill(bench.queue, c, double{NAN});
  gemm(bench.queue, -1, {bench.put(a).rows_from(offset), flip_a}, {bench.put(b), flip_b}, beta, c);
  Gemm<double>{-1, {a.view().rows_from(offset), flip_a}, {b.view(), flip_b}, beta, want.view()}.cpu();
  CHECK(distance(bench.get(c), want) <= 3 * k * kEpsilon<double>);
}

TEMPLATE_TEST_CASE("a split product is as accurate as a plain one", "", float, Complex64) {
  using T = TestType;
  const Index m = GENERATE(5, 75), n = 53, k = 83;
  const bool flip_a = GENERATE(false, true), flip_b = GENERATE(false, true);
  const float scale = GENERATE(1e-12F, 1e12F), beta = flip_a ? 0 : 1;
  auto a = random_matrix<T>(flip_a ? k : m, flip_a ? m : k, 1), before = random_matrix<T>(m, n, 3);
  const auto b = random_matrix<T>(flip_b ? n : k, flip_b ? k : n, 2);
  for (T& x : a.entries) x = x * scale;
  for (T& x : before.entries) x = x * (beta == 0 ? NAN : scale);

  Bench bench;
  const Matrix<T> c = bench.put(before);
  GemmEngine<T>(bench.arena, {.edge = 48})
      .multiply(bench.queue, -1, {bench.put(a), flip_a}, {bench.put(b), flip_b}, beta, c);
  HostMatrix<T> want(m, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m; ++i) {
      Wide<T> sum = convert<Wide<T>>(beta == 0 ? T{} : before(i, j));
      for (Index l = 0; l < k; ++l) {
        sum -= convert<Wide<T>>(flip_a ? conj(a(l, i)) : a(i, l)) *
               convert<Wide<T>>(flip_b ? conj(b(j, l)) : b(l, j));
      }
      want(i, j) = convert<T>(sum);
    }
  }
  // A plain product may be off by over k epsilon, and one that lacks a low part by hundreds of times that.
  CHECK(distance(bench.get(c), want) <= 3 * k * kEpsilon<T> * scale);
}

TEST_CASE("a complex product from three real ones keeps the digits of small rows", "[gpu]") {
  using T = Complex128;
  const Index m = 301, n = 259, k = 270;
  const bool flip_a = GENERATE(false, true), flip_b = GENERATE(false, true);
  const double beta = flip_a ? 0 : 1;
  auto a = random_matrix<T>(flip_a ? k : m, flip_a ? m : k, 1),
       b = random_matrix<T>(flip_b ? n : k, flip_b ? k : n, 2);
  auto want = random_matrix<T>(m, n, 3), before = want;
  Gemm<T>{T(-1), {a.view(), flip_a}, {b.view(), flip_b}, T(beta), want.view()}.cpu();
  const auto grade = [](T& x, Index exponent) { x = times_power_of_two(x, static_cast<int>(exponent)); };
  for (Index i = 0; i < m; ++i) {
    for (Index l = 0; l < k; ++l) grade(flip_a ? a(l, i) : a(i, l), -i);
    for (Index j = 0; j < n; ++j) beta == 0 ? void(before(i, j) = NAN) : grade(before(i, j), -i);
  }

  Bench bench;
  const Matrix<T> c = bench.put(before);
  GemmEngine<T>(bench.arena, {})
      .multiply(bench.queue, -1, {bench.put(a), flip_a}, {bench.put(b), flip_b}, beta, c);
  HostMatrix<T> got = bench.get(c);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m; ++i) grade(got(i, j), i);
  }
  CHECK(distance(got, want) <= 3 * k * kEpsilon<T>);
}

TEST_CASE("narrowing names the argument that does not fit", "[cpu]") {
  CHECK(narrow(kLargestOperand, "lda") == kLargestOperand);
  CHECK_THROWS_WITH(narrow(kLargestOperand + 1, "lda"),
                    "internal error: lda = 2147483648 does not fit a 32-bit argument");
}
