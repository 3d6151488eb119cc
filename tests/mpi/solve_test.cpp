// Solves on the processes of an MPI job.
#include "eig/mpi.hpp"
#include "mpi/job.hpp"
#include "support/backend.hpp"

using namespace eig;
using namespace eig::solve_test;

namespace {

constexpr Reduction kReductions[] = {Reduction::one_stage, Reduction::two_stage};

std::string bits_of(const Result& result) {
  const std::vector<double> values = result.values();
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)};
}

struct Case {
  Precision precision = Precision::d;
  Index n = 29;
  BlockCyclic layout = whole_grid(3, 5);
  std::optional<BlockCyclic> output_layout = std::nullopt;  // In place, unless this is set.
  Triangle triangle = Triangle::lower;
  MPI_Comm ranks = MPI_COMM_WORLD;
};

Solution solve(Solver& solver, const Case& given) {
  const Dense a = rounded(random_hermitian(given.n), given.precision);
  std::optional<Solution> solution;
  in_precision(given.precision, [&]<class T>(T) {
    Part<T> in(given.layout, a, given.triangle),
        separate(given.output_layout.value_or(given.layout), given.n, given.n);
    Part<T>& out = given.output_layout ? separate : in;
    const Result result = solver.solve(in.input(given.triangle), out.output());
    solution = {given.precision, a, result, true, out.collect(std::ssize(result.values()), given.ranks)};
  });
  return *solution;
}

// The least budget that the solver accepts, which keeps next to nothing on the device.
Index least_budget(Solver& solver, const Options& options, Options& (Options::*budget)(Index),
                   const Case& given) {
  solver.configure((Options(options).*budget)(1));
  try {
    solve(solver, given);
  } catch (const Error& error) {
    return error.bytes_needed();
  }
  return 1;
}

}  // namespace

TEST_CASE("both reductions solve all four types", "[quick]") {
  const Job& all = job();
  Solver solver = mpi_solver(MPI_COMM_WORLD, tiny_sizes());
  for (const Reduction reduction : kReductions) {
    solver.configure(tiny_sizes().reduction(reduction).set("block-width", "2").set("leaf-size", "5"));
    for (const Precision precision : kPrecisions) {
      CAPTURE(all.rank, reduction, precision);
      const Solution solution = solve(solver, {.precision = precision, .n = 9, .layout = whole_grid(2, 2)});
      verify(solution);
      CHECK(solution.result.ranks() == all.size);
      CHECK(solution.result.reduction() == reduction);
      CHECK(same_on_all_ranks(bits_of(solution.result)));
      CHECK(same_on_all_ranks(std::to_string(solution.result.communicated_bytes())));
    }
  }
}

TEST_CASE("every grid serves every type, in core and out of core") {
  const int size = job().size;
  Solver solver = mpi_solver(MPI_COMM_WORLD, tiny_sizes());
  int turn = 0;
  for (int rows = 1; rows <= size; ++rows) {
    if (size % rows != 0) continue;
    for (const Precision precision : kPrecisions) {
      ++turn;
      const Case given{.precision = precision,
                       .n = 41,
                       .layout = grid(rows, size / rows, 2 + turn % 5, 3 + turn % 4),
                       .triangle = turn % 3 == 0 ? Triangle::upper : Triangle::lower};
      CAPTURE(job().rank, rows, precision);
      solver.configure(tiny_sizes().reduction(kReductions[(turn + rows) % 2]).check(true));
      const Solution in_core = solve(solver, given);
      verify(in_core);
      CHECK(in_core.result.accuracy().value_or(Accuracy{}).ok);

      // Each rank needs more block columns than the three that are on its device.
      Case large = given;
      large.n = 12 * size + 35;
      Options options = tiny_sizes().reduction(Reduction::two_stage).set("block-width", "2");
      options.device_memory(least_budget(solver, options, &Options::device_memory, large));
      const bool to_disk = (turn + rows) % 2 == 0;
      if (to_disk) options.host_memory(least_budget(solver, options, &Options::host_memory, large));
      solver.configure(options);
      const Solution out_of_core = solve(solver, large);
      verify(out_of_core);
      CHECK((out_of_core.result.disk_bytes() > 0) == to_disk);
    }
  }
}

TEST_CASE("odd layouts") {
  const int size = job().size;
  Solver solver = mpi_solver(MPI_COMM_WORLD, tiny_sizes().check(true));
  BlockCyclic shifted = whole_grid(4, 3);
  shifted.rows.first = shifted.rows.processes - 1;
  shifted.columns.first = shifted.columns.processes - 1;
  shifted.rows.offset = 6;
  shifted.columns.offset = 13;
  const Case cases[] = {{.layout = shifted},
                        {.layout = whole_grid(1, 1), .output_layout = shifted},
                        {.layout = whole_grid(100, 100)},
                        {.layout = grid(size, 1, 7, 1), .output_layout = grid(1, 1, 1, 1)},
                        {.layout = grid(1, std::max(size - 1, 1), 2, 9), .triangle = Triangle::upper},
                        {.n = 0},
                        {.n = 1},
                        {.n = 2}};
  for (const Case& given : cases) {
    CAPTURE(job().rank, &given - cases);
    verify(solve(solver, given));
  }
}

TEST_CASE("subsets, and eigenvalues alone") {
  const Case given{.precision = Precision::z, .output_layout = whole_grid(4, 2)};
  const std::vector<double> all = reference_values(random_hermitian(given.n));
  Solver solver = mpi_solver(MPI_COMM_WORLD, tiny_sizes().select_indices(3, 5).check(true));
  verify(solve(solver, given), 3, 5);
  solver.configure(tiny_sizes().select_values((all[4] + all[5]) / 2, (all[20] + all[21]) / 2).check(true));
  verify(solve(solver, given), 5, 21);

  const Dense a = rounded(random_hermitian(given.n), Precision::d);
  solver.configure(tiny_sizes());
  verify({Precision::d, a, solver.solve(Part<double>(given.layout, a, Triangle::lower).input()), false, {}});
}

TEST_CASE("the generalized problem") {
  constexpr Index kN = 23, kPairs = 9;
  const Dense a = random_hermitian(kN);
  const Dense b =
      hermitian(kN, [](Index i, Index j) { return i == j ? Entry(2 * kN) : random_entry(i, j, 2); });
  const std::vector<double> expected =
      Solver(Options().backend(Backend::cpu))
          .solve(Input<Entry>::host(a.entries.data(), kN, kN)
                     .with_metric(Input<Entry>::host(b.entries.data(), kN, kN)))
          .values();
  Part<Entry> in(whole_grid(3, 3), a, Triangle::lower), metric(whole_grid(5, 2), b, Triangle::upper);
  Solver solver = mpi_solver(MPI_COMM_WORLD, tiny_sizes().select_indices(0, kPairs).check(true));
  const Result result = solver.solve(in.input().with_metric(metric.input(Triangle::upper)), in.output());

  const Dense u = in.collect(kPairs);
  const std::vector<double> values = result.values();
  double worst = 0;
  for (Index k = 0; k < kPairs; ++k) {
    const double value = values.at(static_cast<std::size_t>(k));
    Entry norm = 0;
    for (Index i = 0; i < kN; ++i) {
      Entry residual = 0;
      for (Index j = 0; j < kN; ++j) {
        residual += (a(i, j) - value * b(i, j)) * u(j, k);
        norm += std::conj(u(i, k)) * b(i, j) * u(j, k);
      }
      worst += std::abs(residual);
    }
    worst += std::abs(norm - 1.0) + std::abs(value - expected[static_cast<std::size_t>(k)]);
  }
  CHECK(worst < 1e-11);
}

TEST_CASE("B's factor replaces one triangle of a block-cyclic array") {
  constexpr Index kN = 23;
  const bool upper = GENERATE(false, true);
  const Triangle triangle = upper ? Triangle::upper : Triangle::lower;
  const Dense b =
      hermitian(kN, [](Index i, Index j) { return i == j ? Entry(2 * kN) : random_entry(i, j, 2); });
  Part<Entry> in(whole_grid(3, 3), random_hermitian(kN), Triangle::lower),
      metric(whole_grid(5, 2), b, triangle);
  metric.for_each(
      [&](Entry& entry, Index i, Index j) { entry = (upper ? i > j : i < j) ? Entry(7) : entry; });
  mpi_solver(MPI_COMM_WORLD, tiny_sizes().check(true))
      .solve(in.input().with_metric(metric.input(triangle)), in.output().with_factor(metric.output()));

  const Dense stored = metric.collect(kN);
  const auto l = [&](Index i, Index j) { return upper ? std::conj(stored(j, i)) : stored(i, j); };
  double error = 0;
  for (Index j = 0; j < kN; ++j) {
    for (Index i = 0; i < j; ++i) error += std::abs(l(i, j) - 7.0);
    for (Index i = j; i < kN; ++i) {
      Entry product = 0;
      for (Index k = 0; k <= j; ++k) product += l(i, k) * std::conj(l(j, k));
      error += std::abs(product - b(i, j));
    }
  }
  CHECK(error < 1e-11);
}

TEST_CASE("callbacks serve each rank's own columns") {
  constexpr Index kN = 60;
  const Dense a = rounded(random_hermitian(kN), Precision::d);
  const auto in = Input<double>::callback(kN, [&](const Block<double>& block) {
    for (Index j = 0; j < block.columns; ++j) {
      for (Index i = 0; i < block.rows; ++i)
        block(i, j) = a(block.first_row + i, block.first_column + j).real();
    }
  });
  Dense u;
  Index taken = 0;
  const auto out = Output<double>::callback([&](const Block<const double>& block, std::span<const double>) {
    for (Index j = 0; j < block.columns; ++j, ++taken) {
      for (Index i = 0; i < kN; ++i) u(i, block.first_column + j) = block(i, j);
    }
  });

  // The full check keeps U spread over the ranks: in memory, and under the least budget on disk.
  Options options = tiny_sizes().check(true).set("slab-width", "5");
  Solver solver = mpi_solver(MPI_COMM_WORLD, Options(options).host_memory(1));
  Index least = 0;
  try {
    solver.solve(in, out);
  } catch (const Error& error) {
    least = error.bytes_needed();
  }
  for (const bool on_disk : {false, true}) {
    solver.configure(on_disk ? options.host_memory(least) : options);
    u = Dense(kN, kN);
    taken = 0;
    const Result result = solver.solve(in, out);
    sum_over_ranks(u);
    verify({Precision::d, a, result, true, u});
    CHECK(taken == kN / job().size);
    CHECK(result.accuracy().value_or(Accuracy{}).ok);
    CHECK((result.disk_bytes() > 0) == on_disk);
  }
}

TEST_CASE("the arrays may be on the GPU", "[gpu][quick]") {
  constexpr Index kN = 9;
  const Dense a = rounded(random_hermitian(kN), Precision::d);
  Part<double> part(whole_grid(2, 3), a, Triangle::lower);
  Solver solver = mpi_solver(MPI_COMM_WORLD, tiny_sizes().reduction(Reduction::two_stage).check(true));
  test::Bench card;
  const impl::Vector<double> host{part.entries.data(), std::ssize(part.entries)},
      device = card.arena.vector<double>(host.size);
  card.queue.transfer(host, device);
  card.queue.synchronize();
  const Result result = solver.solve(
      Input<double>::block_cyclic(device.data, kN, part.ld, part.layout, Triangle::lower, DeviceStream{}),
      Output<double>::block_cyclic(device.data, kN, part.ld, part.layout, DeviceStream{}));
  part.entries = card.queue.download(device);
  verify({Precision::d, a, result, true, part.collect(kN)});
}

TEST_CASE("the plan foresees the bytes that the ranks exchange") {
  constexpr Index kN = 256;
  const Dense b = hermitian(kN, [](Index i, Index j) { return i == j ? 1 : 0; });
  Part<float> a(whole_grid(9, 9), random_hermitian(kN), Triangle::lower),
      metric(a.layout, b, Triangle::lower), u = a;
  Options options = Options()
                        .backend(test::on_gpu() ? Backend::cuda : Backend::cpu)
                        .set("block-width", "32")
                        .set("bandwidth", "16");
  Solver solver = mpi_solver(MPI_COMM_WORLD, options);
  for (const Input<float>& problem : {a.input(), a.input().with_metric(metric.input(), Form::bax_lambda_x)}) {
    solver.configure(options.reduction(Reduction::two_stage).set("slab-width", "20").set("leaf-size", "4"));
    const Index foreseen = solver.plan(problem, u.output()).communicated_bytes();
    const Index counted = solver.solve(problem, u.output()).communicated_bytes();
    CAPTURE(foreseen, counted);
    CHECK(std::abs(foreseen - counted) <= counted / 5);
  }
}

TEST_CASE("two halves of the job solve different problems at once") {
  const int half = job().rank % 2;
  MPI_Comm ranks = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, half, 0, &ranks);
  int size = 0;
  MPI_Comm_size(ranks, &size);
  Solver solver = mpi_solver(ranks, tiny_sizes());
  const Solution solution =
      solve(solver, {.n = 17 + half, .layout = grid(size, 1, 3, 3, job().rank / 2), .ranks = ranks});
  verify(solution);
  CHECK(solution.result.ranks() == size);
  MPI_Comm_free(&ranks);
}
