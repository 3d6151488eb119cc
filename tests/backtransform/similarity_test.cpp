// The reductions and their back-transformations together: A Q = Q T, and Q is unitary.
#include <iostream>

#include "backtransform/bulge_reflectors.hpp"
#include "backtransform/invert_upper.hpp"
#include "backtransform/panel_reflectors.hpp"
#include "backtransform/saved_bands.hpp"
#include "blas/gemm.hpp"
#include "host/workers.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/triangle.hpp"
#include "tridiag/band_reduction.hpp"
#include "tridiag/bulge_chase.hpp"
#include "tridiag/one_stage.hpp"

using namespace eig::test;

namespace {

struct Case {
  Index n, width, bandwidth;  // A bandwidth of 0 asks for the one-stage reduction.
  int ranks;
  bool portable = false;
};

template <class T>
void reduce_and_form_q(const Case& c, const HostMatrix<T>& matrix, HostMatrix<T>& diagonals,
                       HostMatrix<T>& q) {
  run_ranks(checked_ranks(c.ranks), [&](Rank& rank, Arena& arena) {
    const Distribution dist{c.n, c.width, c.ranks, rank.index};
    const Index b = greater(c.bandwidth, 1);
    const LowerTriangle<T> a(arena, dist);
    const Vector<T> taus = arena.vector<T>(c.n);
    const BandMatrix<T> band(arena, c.n, b);
    scatter(rank.queue, matrix, a);
    const bool tensor_cores = rank.device.traits().fp64_tensor_cores && TensorShape::serves(b);
    if (c.bandwidth == 0) {
      OneStageReduction<T>(arena, dist, 3).reduce(rank, a, taus);
    } else {
      BandReduction<T>(arena, dist, b, 3 * b).reduce(rank, a, taus);
    }
    gather_band(rank, a, taus, band);

    const Range columns = Range{0, c.n}.share(rank.index, rank.count);
    const Matrix<T> x = arena.matrix<T>(c.n, columns.size());
    fill(rank.queue, x.row_range({0, x.ld}), T{});
    rank.queue.run<Fill<T>>(x.row_range(columns), T{}, T(1));
    if (c.bandwidth > 0) {
      const BulgeChase<T> chase(arena, dist, b);
      const SavedBands<T> saved(arena, nullptr, band, dist);
      chase.chase(rank, band, c.n % 2 == 0, [&](Index block) {
        saved.save(rank.device, block);
        chase.run_sweeps(rank.queue, band, block, {});
      });
      SweepKernel kernel =
          rank.device.traits().is_gpu || c.portable ? SweepKernel::products : SweepKernel::cpu;
      if (tensor_cores) kernel = SweepKernel::tensor;
      const BulgeReflectors<T> reflectors(arena, dist, b, x.columns, kernel);
      if (rank.index == c.ranks - 1) rank.queue.transfer(band.diagonals.row_range({0, 2}), diagonals.view());
      Rechase<T>(arena, dist, b).show_blocks(rank, saved, band, [&](Matrix<T> stored) {
        reflectors.apply(rank.queue, stored, x);
      });
    }
    const Index group_width = c.ranks == 3 ? 2 * c.width : greater(c.width * 2 / 3, 1);
    const ReflectorGroups<T> groups(arena, dist, b, group_width);
    groups.form(rank.queue, a, taus);
    PanelReflectors<T>(arena, dist, group_width, x.columns).apply(rank, a, taus, groups, x);
    rank.queue.transfer(x, q.view().column_range(columns));
    if (rank.index == c.ranks - 1 && c.bandwidth == 0)
      rank.queue.transfer(band.diagonals.row_range({0, 2}), diagonals.view());
  });
}

template <class T>
HostMatrix<T> random_sweeps(Index n, Index sweeps, Index b) {
  auto stored = random_matrix<T>(n, sweeps, 1);
  for (Index s = 0; s < sweeps; ++s) {
    for (Index top = s; top < n; top += b) {
      Real<T> squares = 1;
      for (Index i = top + 1; i < lesser(top + b, n); ++i) squares += abs2(stored(i, s));
      stored(top, s) = from_parts<T>(kIsComplex<T> ? 1 : 2, 1) / squares;  // Makes the reflector unitary.
    }
  }
  return stored;
}

template <class T>
HostMatrix<T> apply_sweeps(bool gpu, Index n, Index sweeps, Index columns, Index b) {
  Bench bench(gpu);
  const Matrix<T> x = bench.put(random_matrix<T>(n, columns, 2));
  const Vector<int> counters = bench.arena.vector<int>(TensorShape::counters<T>(sweeps, columns, b));
  const Index packed =
      gpu ? TensorShape::packed_size<T>(n, sweeps, b) : CpuShape::packed_size<T>(n, sweeps, b);
  fill(bench.queue, x.row_range({n, x.ld}), T{});
  fill(bench.queue, counters, 0);
  bench.queue.run<ApplySweeps<T>>(Sweeps<T>{bench.put(random_sweeps<T>(n, sweeps, b)), b}, x,
                                  bench.arena.vector<double>(packed), counters);
  return bench.get(x);
}

template <class T>
HostMatrix<T> reflect_one_by_one(const Sweeps<T>& sweeps, HostMatrix<T> x) {
  for (Index j = 0; j < x.columns; ++j) {
    for (Index sweep = sweeps.stored.columns - 1; sweep >= 0; --sweep) {
      for (Index step = 0, top = sweep; top < x.rows; ++step, top += sweeps.bandwidth) {
        const Index size = lesser(sweeps.bandwidth, x.rows - top);
        T sum{};
        for (Index i = 0; i < size; ++i) sum += conj(sweeps.entry(sweep, step, i)) * x(top + i, j);
        sum = sweeps.tau(sweep, step) * sum;
        for (Index i = 0; i < size; ++i) x(top + i, j) -= sum * sweeps.entry(sweep, step, i);
      }
    }
  }
  return x;
}

}  // namespace

TEMPLATE_TEST_CASE("a reduction is a unitary similarity to a real tridiagonal", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const Case c = GENERATE(Case{1, 1, 0, 1}, Case{2, 1, 0, 3}, Case{23, 5, 0, 3}, Case{1, 4, 4, 1},
                          Case{2, 1, 1, 2}, Case{23, 6, 3, 3}, Case{41, 8, 8, 1}, Case{150, 128, 64, 2},
                          Case{333, 160, 32, 2}, Case{403, 128, 128, 2}, Case{170, 70, 70, 1},
                          Case{2, 1, 1, 2, true}, Case{23, 6, 3, 3, true}, Case{170, 70, 70, 1, true});
  const auto a = random_hermitian<T>(c.n, 1);
  HostMatrix<T> diagonals(2, c.n), q(c.n, c.n), qt(c.n, c.n), identity(c.n, c.n), product(c.n, c.n);
  reduce_and_form_q(c, a, diagonals, q);
  for (Index j = 0; j < c.n; ++j) {
    identity(j, j) = 1;
    for (Index i = 0; i < c.n; ++i) {
      qt(i, j) = q(i, j) * real(diagonals(0, j));
      if (j > 0) qt(i, j) += q(i, j - 1) * real(diagonals(1, j - 1));
      if (j + 1 < c.n) qt(i, j) += q(i, j + 1) * real(diagonals(1, j));
    }
  }
  CAPTURE(c.n, c.width, c.bandwidth, c.ranks, c.portable);
  const double limit = 30 * std::sqrt(c.n) * kEpsilon<T>;
  Gemm<T>{T(1), a.view(), q.view(), T{}, product.view()}.cpu();
  CHECK(distance(product, qt) <= limit);
  Gemm<T>{T(1), adjoint(q.view()), q.view(), T{}, product.view()}.cpu();
  CHECK(distance(product, identity) <= limit);
}

TEMPLATE_TEST_CASE("the CPU's kernel applies each bulge reflector, on any number of threads", "[cpu]",
                   EIG_TEST_SCALARS) {
  using T = TestType;
  using Sizes = std::array<Index, 4>;
  const Sizes sizes = GENERATE(Sizes{3, 3, 1, 1}, Sizes{140, 9, 401, 3}, Sizes{301, 301, 53, 32},
                               Sizes{600, 261, 7, kWidestBand});
  const Index n = sizes[0], sweeps = sizes[1], columns = sizes[2], b = sizes[3];
  CAPTURE(n, sweeps, columns, b);
  const auto stored = random_sweeps<T>(n, sweeps, b), alone = apply_sweeps<T>(false, n, sweeps, columns, b);
  CHECK(distance(alone, reflect_one_by_one<T>({stored.view(), b}, random_matrix<T>(n, columns, 2))) <=
        200 * kEpsilon<T>);
  const Workers workers(3);
  CHECK(distance(alone, apply_sweeps<T>(false, n, sweeps, columns, b)) == 0);
}

TEMPLATE_TEST_CASE("the tensor-core kernel matches its twin", "[gpu]", EIG_TEST_SCALARS) {
  if (!Bench().device->traits().fp64_tensor_cores) {
    std::cout << "SKIPPED: the tensor-core kernel needs a card with FP64 tensor cores\n";
    return;
  }
  const auto sizes = GENERATE(std::array<Index, 3>{3, 3, 1}, std::array<Index, 3>{191, 64, 131},
                              std::array<Index, 3>{777, 300, 9}, std::array<Index, 3>{1300, 640, 140});
  const auto [n, sweeps, columns] = sizes;
  const Index b = GENERATE(32, 64, 128);
  CHECK(distance(apply_sweeps<TestType>(true, n, sweeps, columns, b),
                 apply_sweeps<TestType>(false, n, sweeps, columns, b)) <= 200 * kEpsilon<TestType>);
}

TEMPLATE_TEST_CASE("an upper triangle of any order is inverted", "", EIG_TEST_SCALARS) {
  using T = TestType;
  const Index n = GENERATE(1, 11, 32, 300);
  auto s = random_matrix<T>(n, n, 1);
  HostMatrix<T> product(n, n), identity(n, n);
  for (Index k = 0; k < n; ++k) {
    s(k, k) += convert<T>(2 + 2 * std::sqrt(n));
    for (Index i = k + 1; i < n; ++i) s(i, k) = convert<T>(double{NAN});
    identity(k, k) = 1;
  }
  Bench bench;
  const Matrix<T> inverse = bench.put(s);
  invert_upper(bench.queue, bench.put(s), inverse);
  const auto t = bench.get(inverse);
  for (Index j = 0; j < n; ++j) {
    for (Index k = 0; k < n; ++k) {
      for (Index i = 0; i <= k; ++i) product(i, j) += s(i, k) * t(k, j);
    }
  }
  CHECK(distance(product, identity) <= 100 * kEpsilon<T>);
}
