#include "device/entrywise.hpp"
#include "divide/slab_kernels.hpp"
#include "host/workers.hpp"
#include "solved.hpp"
#include "support/catch.hpp"

using namespace eig::test;

// NOLINTNEXTLINE(readability-identifier-naming): LAPACK's, which has no C wrapper.
extern "C" void dlaed4_(const int* n, const int* i, const double* d, const double* z, double* delta,
                        const double* rho, double* root, int* info);

namespace {

enum class Poles { uniform, clustered, graded };

// One merge of n kept poles, with |z| = 1. The sizes in z are spread over `decades`.
HostMatrix<double> secular_problem(Index n, Poles poles, double decades) {
  HostMatrix<double> numbers = random_matrix<double>(n, Secular::kFields, 6);
  double square = 0;
  for (Index i = 0; i < n; ++i) {
    const double at = static_cast<double>(i) + noise(7, i) / 3, share = at / static_cast<double>(n);
    numbers(i, Secular::kPole) = poles == Poles::uniform ? 2 * share - 1
                                 : poles == Poles::clustered
                                     ? std::floor(static_cast<double>(i) / 40) / 8 + 2e-14 * at
                                     : std::pow(1e-12, 1 - share);
    numbers(i, Secular::kZ) = std::copysign(std::pow(10, -decades * std::abs(noise(8, i))), noise(9, i));
    square += abs2(numbers(i, Secular::kZ));
  }
  for (Index i = 0; i < n; ++i) numbers(i, Secular::kZ) /= std::sqrt(square);
  return numbers;
}

template <class T>
Vector<T> put_list(Bench& bench, const std::vector<T>& list) {
  const Vector<T> to = bench.arena.vector<T>(std::ssize(list));
  bench.queue.upload(list, to);
  return to;
}

Secular put_level(Bench& bench, const HostMatrix<double>& numbers, int depth,
                  const std::vector<Index>& kept) {
  return {{numbers.rows, depth}, put_list(bench, kept), put_list(bench, numbers.entries)};
}

HostMatrix<double> solve_level(bool gpu, HostMatrix<double> numbers, int depth,
                               const std::vector<Index>& kept) {
  Bench bench(gpu);
  const Secular secular = put_level(bench, numbers, depth, kept);
  for (const SecularStep step : {SecularStep::roots, SecularStep::weights, SecularStep::vectors}) {
    bench.queue.run<SolveSecular>(secular, step, RoundRobin{});
  }
  numbers.entries = bench.queue.download(secular.numbers);
  return numbers;
}

// The blocks and the layout of a level whose first merge is the given one, and whose second keeps nothing.
LevelLayout lay_out_one(const TreeGeometry& geometry, const HostMatrix<double>& solved) {
  const Index n = solved.rows;
  DeflatedLevel deflated{{n, 0}, {}, std::vector<Eigenpair>(static_cast<std::size_t>(2 * n)), {}, {}};
  for (Index i = 0; i < n; ++i) {
    host_view(deflated.pairs)[i].value = solved(i, Secular::kOrigin) + solved(i, Secular::kOffset);
  }
  std::vector<Index> rows(deflated.pairs.size());
  return lay_out(geometry, 1, deflated, solved.entries, rows);
}

}  // namespace

TEST_CASE("secular roots agree with dlaed4") {
  const int n = GENERATE(3, 150);
  const Poles poles = GENERATE(Poles::uniform, Poles::clustered, Poles::graded);
  const double decades = GENERATE(0, 3, 14);
  CAPTURE(n, poles, decades);
  const HostMatrix<double> s = solve_level(on_gpu(), secular_problem(n, poles, decades), 0, {n});
  const Matrix<double> numbers = s.view();
  std::vector<double> delta(static_cast<std::size_t>(n));
  double worst_distance = 0, worst_weight = 0;
  for (int j = 0; j < n; ++j) {
    const int number = j + 1;
    const double rho = 1;
    double root = 0;
    int info = 0;
    dlaed4_(&n, &number, numbers.at(0, Secular::kPole), numbers.at(0, Secular::kZ), delta.data(), &rho, &root,
            &info);
    REQUIRE(info == 0);

    // Rounding moves a root by about epsilon times the size of f's terms over its slope.
    double terms = 1, slope = 0;
    for (int i = 0; i < n; ++i) {
      terms += abs2(s(i, Secular::kZ)) / std::abs(host_view(delta)[i]);
      slope += abs2(s(i, Secular::kZ) / host_view(delta)[i]);
    }
    for (int i = 0; i < n; ++i) {
      const double ours = (s(i, Secular::kPole) - s(j, Secular::kOrigin)) - s(j, Secular::kOffset);
      worst_distance =
          worse(worst_distance, std::abs(ours - host_view(delta)[i]) / (std::abs(ours) + terms / slope));
    }
    worst_weight = worse(worst_weight, std::abs(s(j, Secular::kWeight) - s(j, Secular::kZ)));
  }
  CHECK(worst_distance / kEpsilon<double> <= 100);
  CHECK(worst_weight / kEpsilon<double> <= 30);
}

TEST_CASE("the far field is exact to rounding in every entry, or is not used") {
  const Index n = 1200;
  const Poles poles = GENERATE(Poles::uniform, Poles::graded);
  HostMatrix<double> problem = secular_problem(n, poles, 2);
  // The block that spans a gap in the poles has to be halved.
  for (Index i = n / 2 + 11; i < n; ++i) problem(i, Secular::kPole) += poles == Poles::uniform ? 3 : 0;
  const HostMatrix<double> solved = solve_level(on_gpu(), problem, 0, {n});
  const TreeGeometry geometry({.n = 2 * n, .tile = 128});
  const LevelLayout layout = lay_out_one(geometry, solved);
  if (poles == Poles::graded) {
    CHECK(layout.blocks.empty());
    return;
  }
  REQUIRE(std::ssize(layout.blocks) > ceil_div(n, layout.block_rows));

  Bench bench;
  const Index b = layout.block_rows, p = geometry.points, count = std::ssize(layout.blocks);
  const FieldLayout fields{put_level(bench, solved, 0, {n}), put_list(bench, layout.blocks),
                           put_list(bench, chebyshev_points(p)), b};
  const auto basis = bench.arena.matrix<double>(fields.rows(), p);
  const auto tile = bench.arena.matrix<double>(count * p, count * p);
  bench.queue.run<Basis<double>>(fields, Side::poles, basis);
  const HostMatrix<double> left = bench.get(basis);
  bench.queue.run<Basis<double>>(fields, Side::roots, basis);
  bench.queue.run<CouplingTile<double>>(fields, Index{0}, Index{0}, tile);
  const HostMatrix<double> right = bench.get(basis), coupling = bench.get(tile);

  const Secular exact{{n, 0}, {}, solved.view().storage()};
  HostMatrix<double> half(b, p), far(b, b);
  double worst = 0;
  for (Index k = 0; k < count; ++k) {
    for (Index l = 0; l < count; ++l) {
      if (std::abs(k - l) < 2) continue;
      const Range all{0, count * b}, rows = host_view(layout.blocks)[k].positions;
      const Range columns = host_view(layout.blocks)[l].positions;
      Gemm<double>{1, left.view().row_range(all.piece(k, b)),
                   coupling.view().block(all.piece(k, p), all.piece(l, p)), 0, half.view()}
          .cpu();
      Gemm<double>{1, half.view(), adjoint(right.view().row_range(all.piece(l, b))), 0, far.view()}.cpu();
      for (Index j = 0; j < columns.size(); ++j) {
        for (Index i = 0; i < rows.size(); ++i) {
          worst = worse(worst, std::abs(far(i, j) / exact.entry(rows.begin + i, columns.begin + j) - 1));
        }
      }
    }
  }
  CHECK(worst / kEpsilon<double> <= 60);
}

TEST_CASE("the secular kernel matches its CPU twin", "[gpu]") {
  const HostMatrix<double> problem = secular_problem(203, Poles::uniform, 2);
  const std::vector<Index> kept{50, 0, 1, 33};
  const HostMatrix<double> want = solve_level(false, problem, 2, kept);
  CHECK(distance(solve_level(true, problem, 2, kept), want) <= 1000 * kEpsilon<double>);
}

TEST_CASE("the leaf kernel matches its CPU twin", "[gpu]") {
  const Index n = GENERATE(3, 21, 128);
  const Level level{n, 2};
  const auto run = [&](bool gpu) {
    Bench bench(gpu);
    const Leaves leaves{level, bench.put(random_matrix<double>(n, 2, 10)),
                        bench.put(HostMatrix<double>(n, 3)),
                        bench.put(HostMatrix<double>(level.stacked_rows(), level.stride()))};
    bench.queue.run<SolveLeaves>(leaves, RoundRobin{1, 2});
    return std::pair{bench.get(leaves.pairs), bench.get(leaves.vectors)};
  };
  const auto got = run(true), want = run(false);
  CHECK(distance(got.first, want.first) <= 1e-13);
  CHECK(distance(got.second, want.second) <= 1e-12);
}

TEST_CASE("leaves converge where their entries differ only by rounding") {
  const Level level{2048, 6};
  auto tridiagonal = random_matrix<double>(level.n, 2, 11);
  for (Index i = 0; i < level.n; ++i) {
    tridiagonal(i, 0) = 1.5 + 0x1p-51 * tridiagonal(i, 0);
    tridiagonal(i, 1) *= 0x1p-52;
  }
  Bench bench;
  const Leaves leaves{level, bench.put(tridiagonal), bench.put(HostMatrix<double>(level.n, 3)),
                      bench.put(HostMatrix<double>(level.stacked_rows(), level.stride()))};
  bench.queue.run<SolveLeaves>(leaves, RoundRobin{});
  const auto pairs = bench.get(leaves.pairs);
  Index near = 0;
  for (Index i = 0; i < level.n; ++i) near += std::abs(pairs(i, 0) - 1.5) < 1e-14 ? 1 : 0;
  CHECK(near == level.n);
}

TEMPLATE_TEST_CASE("the slab kernels match their CPU twins", "[gpu]", float, double) {
  using R = TestType;
  const Index n = 101, columns = 11, b = 20, p = 8;
  const std::vector<Index> kept{45, 51};
  const HostMatrix<double> solved = solve_level(false, secular_problem(n, Poles::uniform, 1), 1, kept);
  std::vector<Interval> blocks;
  for (const Range positions : {Range{0, 20}, Range{20, 37}, Range{37, 44}, Range{50, 70}}) {
    const double start = solved(positions.begin, Secular::kPole);
    blocks.push_back({positions.begin / 50, positions, start, solved(positions.end, Secular::kPole) - start});
  }
  // Chains of two rotations, between rows that are kept and rows that are deflated.
  std::vector<Route> routes;
  for (Index i = 0; i < n; ++i) {
    const Route::Kind kind = i % 5 >= 3   ? Route::Kind::partner
                             : i % 5 == 0 ? Route::Kind::deflated
                                          : Route::Kind::kept;
    routes.push_back({kind, i, n - 1 - i, i % 5 == 2 || i % 5 == 3 ? i + 1 : Route::kNone, 0.6, -0.8});
  }

  const auto run = [&](bool gpu) {
    Bench bench(gpu);
    Queue& queue = bench.queue;
    const Secular secular = put_level(bench, solved, 1, kept);
    const Level level = secular.level;
    const FieldLayout fields{secular, put_list(bench, blocks), put_list(bench, chebyshev_points(p)), b};
    const Matrix<R> x = bench.put(random_matrix<R>(n, n, 11)), y = bench.put(random_matrix<R>(n, n, 12));
    std::vector<Matrix<R>> outputs;
    const auto output = [&](Index rows, Index width) {
      return outputs.emplace_back(bench.put(random_matrix<R>(rows, width, 13)));
    };
    queue.run<SecularTile<R>>(secular, Index{52}, Index{60}, output(30, 17));
    queue.run<StackedMerges<R>>(secular, output(level.stacked_rows(), level.stride()));
    queue.run<RootColumns<R>>(put_level(bench, solved, 0, {45}), put_list<Index>(bench, {44, 45, 3}),
                              output(n, 3));
    queue.run<FollowRoutes<R>>(put_list(bench, routes), x, y, output(n, columns));
    queue.run<Restack<R, R>>(Level{n, 0}, x, level, output(level.stacked_rows(), columns));
    queue.run<NearField<R>>(fields, output(fields.rows(), 3 * b));
    queue.run<Basis<R>>(fields, Side::poles, output(fields.rows(), p));
    queue.run<Basis<R>>(fields, Side::roots, output(fields.rows(), p));
    queue.run<CouplingTile<R>>(fields, Index{1}, Index{2}, output(3 * p - 1, 3 * p - 2));
    for (const bool transpose : {false, true}) {
      queue.run<BatchedGemm<R>>(Index{3}, transpose ? x.top_left(9, 5) : x.top_left(5, 9), transpose,
                                Index{10}, y.top_left(9, columns), Index{4}, R{1},
                                output(20, columns).top_left(5, columns), Index{6});
    }
    std::vector<HostMatrix<R>> results;
    results.reserve(outputs.size());
    for (const Matrix<R> written : outputs) results.push_back(bench.get(written));
    return results;
  };
  const auto got = run(true), want = run(false);
  for (std::size_t k = 0; k < want.size(); ++k) {
    CAPTURE(k);
    CHECK(distance(got[k], want[k]) <= 100 * kEpsilon<R>);
  }
}

TEMPLATE_TEST_CASE("a batched product is one product after another", "", float, double) {
  using R = TestType;
  using Sizes = std::array<Index, 3>;
  const Sizes sizes = GENERATE(Sizes{1, 1, 1}, Sizes{32, 6, 5}, Sizes{67, 139, 201});
  const Index count = 3, m = sizes[0], n = sizes[1], k = sizes[2];
  const bool transpose = GENERATE(false, true);
  const R beta = GENERATE(R{0}, R{1});
  const Index a_rows = transpose ? k : m;
  const auto a = random_matrix<R>(count * a_rows, transpose ? m : k, 1),
             b = random_matrix<R>(count + k, n, 2);
  auto want = random_matrix<R>(count * (m + 1), n, 3);
  if (beta == 0) want(0, 0) = NAN;

  const Workers workers(3);
  Bench bench;
  const Matrix<R> c = bench.put(want);
  bench.queue.run<BatchedGemm<R>>(count, bench.put(a).row_range({0, a_rows}), transpose, a_rows,
                                  bench.put(b).row_range({0, k}), Index{1}, beta, c.row_range({0, m}), m + 1);
  for (Index i = 0; i < count; ++i) {
    Gemm<R>{1,
            {a.view().row_range(Range{0, a_rows}.shifted(i * a_rows)), transpose},
            b.view().row_range({i, i + k}),
            beta,
            want.view().row_range(Range{0, m}.shifted(i * (m + 1)))}
        .cpu();
  }
  CAPTURE(m, n, k, transpose, beta);
  CHECK(distance(bench.get(c), want) <= 5 * static_cast<double>(k) * kEpsilon<R>);
}
