// A checkpoint of a block-cyclic solve, which one process stops.
#include "eig/mpi.hpp"
#include "mpi/job.hpp"
#include "solve/arrays.hpp"
#include "support/scratch.hpp"

using namespace eig;
using namespace eig::solve_test;

TEST_CASE("a solve in place that one process stops goes on in another layout") {
  const Index n = 29;
  const Dense a = random_hermitian(n), b = dependent_overlaps(n, 3, 1e-12, Precision::z);
  const test::Scratch scratch;
  Options options =
      tiny_sizes().set("slab-width", "2").metric_threshold(1e-7).check(true).checkpoint_every(1e9);
  std::string folder = scratch / "saved";
  MPI_Bcast(folder.data(), static_cast<int>(folder.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
  const Part<Entry> metric(whole_grid(4, 2), b, Triangle::lower);
  const auto solve = [&](const Options& given, const BlockCyclic& layout) {
    Part<Entry> part(layout, a, Triangle::lower);
    const Result result =
        mpi_solver(MPI_COMM_WORLD, given).solve(part.input().with_metric(metric.input()), part.output());
    return std::pair(result.resumed_from(), part.collect(n - 3).entries);
  };
  const auto unbroken = solve(options, whole_grid(3, 5));

  options.checkpoint(folder);
  for (const std::string_view stage : {"deliver", "check"}) {
    const auto goes_on = [stage](const Progress& now) { return !job().is_last() || now.stage() != stage; };
    CHECK_THROWS_AS(solve(Options(options).progress(goes_on), whole_grid(3, 5)), Error);
    const auto resumed = solve(options, whole_grid(2, 7));
    CHECK(resumed.first > 0);
    CHECK(resumed.second == unbroken.second);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}
