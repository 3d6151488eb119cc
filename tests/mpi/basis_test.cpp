// A metric threshold, a kept metric and a function of the matrix on the processes of an MPI job.
#include "eig/mpi.hpp"
#include "mpi/job.hpp"
#include "solve/arrays.hpp"

using namespace eig;
using namespace eig::solve_test;

TEST_CASE("a density matrix from a dependent basis, with and without a kept metric") {
  const Index n = GENERATE(29, 330);
  const Dense a = random_hermitian(n), b = dependent_overlaps(n, 7, 1e-12, Precision::z);
  const Dense exact = outer_sum(canonical_pairs(a, b, 1e-7).u, [](Index k) { return k < 10 ? 2 : 0; });
  Options options = tiny_sizes().metric_threshold(1e-7).check(true);
  // The larger problem's budget sends what is kept of B to the disk.
  if (n > 29)
    options.set("block-width", "32").set("bandwidth", "8").set("tile", "32").host_memory(2 * n * n * 16 - 1);
  Solver solver = mpi_solver(MPI_COMM_WORLD, options);
  const Part<Entry> in(whole_grid(3, 5), a, Triangle::lower), metric(whole_grid(4, 2), b, Triangle::upper);
  const FactoredMetric<Entry> factored = solver.factor(metric.input(Triangle::upper));
  CHECK(factored.dropped() == 7);

  for (const Input<Entry>& input :
       {in.input().with_metric(metric.input(Triangle::upper)), in.input().with_metric(factored)}) {
    Part<Entry> p(whole_grid(2, 7), n, n);
    int calls = 0;
    // Only the first process's weights count.
    const auto occupy = [&](std::span<const double>, std::span<double> weights) {
      ++calls;
      std::fill_n(weights.begin(), 10, 2 + job().rank);
    };
    const Result result = solver.solve(input, Output<Entry>().with_function(occupy, p.output()));
    CHECK(calls == 1);
    CHECK(result.dropped() == 7);
    CHECK(distance(p.collect(n), exact) < 1e-11);
  }
  if (job().size > 1)
    CHECK_THROWS_AS(Solver(tiny_sizes()).solve(Square<Entry>(a).input().with_metric(factored)), Error);
}
