// Times pdsyevd twice on one block-cyclic matrix: answered by libeigmg_scalapack, and by ScaLAPACK itself.
// Usage: mpirun -np P bench_scalapack [N [BLOCK [REPEATS]]]
#include <cblas.h>
#include <mpi.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "core/random.hpp"
#include "eig/block_cyclic.hpp"

extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
void pdsyevd_(const char* jobz, const char* uplo, const int* n, double* a, const int* ia, const int* ja,
              const int* desca, double* w, double* z, const int* iz, const int* jz, const int* descz,
              double* work, const int* lwork, int* iwork, const int* liwork, int* info, std::size_t,
              std::size_t);
}

namespace {

using eig::Index;

constexpr int kWarmUpSize = 256;

struct Timing {
  double seconds;
  std::vector<double> values;
};

Timing time_pdsyevd(bool ours, int n, int context, const eig::BlockCyclic& layout) {
  setenv("EIGMG_MIN_N", ours ? "0" : "2147483647", 1);
  const Index rows = layout.rows.held(n), columns = layout.columns.held(n), ld = std::max<Index>(rows, 1);
  std::vector<double> a(static_cast<std::size_t>(ld * columns + 1)), z(a.size()),
      w(static_cast<std::size_t>(n));
  for (Index k = 0; k < rows * columns; ++k) {
    const std::uint64_t bits =
        eig::impl::random_bits(1, layout.rows.global(k % rows), layout.columns.global(k / rows));
    a[static_cast<std::size_t>(k)] = 2 * eig::impl::uniform(bits) - 1;
  }

  const int one = 1, block = static_cast<int>(layout.rows.block);
  const std::array<int, 9> descriptor{1, context, n, n, block, block, 0, 0, static_cast<int>(ld)};
  std::vector<double> work(1);
  std::vector<int> iwork(1);
  const auto call = [&](int lwork, int liwork) {
    int info = 0;
    pdsyevd_("V", "L", &n, a.data(), &one, &one, descriptor.data(), w.data(), z.data(), &one, &one,
             descriptor.data(), work.data(), &lwork, iwork.data(), &liwork, &info, 1, 1);
    if (info == 0) return;
    std::fprintf(stderr, "bench_scalapack: pdsyevd gave info = %d\n", info);
    MPI_Abort(MPI_COMM_WORLD, 1);
  };
  call(-1, -1);
  // ScaLAPACK's query leaves out what its back-transformation needs beyond that, for a small n.
  work.resize(static_cast<std::size_t>(work[0]) +
              static_cast<std::size_t>((rows + columns + 2 * Index{block}) * block));
  iwork.resize(static_cast<std::size_t>(iwork[0]));

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  call(static_cast<int>(work.size()), static_cast<int>(iwork.size()));
  MPI_Barrier(MPI_COMM_WORLD);
  return {MPI_Wtime() - start, w};
}

// Returns whether the two agree on the eigenvalues.
bool compare(int n, int context, const eig::BlockCyclic& layout, bool prints) {
  const Timing ours = time_pdsyevd(true, n, context, layout), peer = time_pdsyevd(false, n, context, layout);
  const double scale = n * std::max(-peer.values.front(), peer.values.back());
  double error = 0;
  for (std::size_t k = 0; k < peer.values.size(); ++k)
    error = std::max(error, std::abs(ours.values[k] - peer.values[k]) / scale);
  const bool ok = error <= 30 * eig::impl::kEpsilon<double>;
  if (prints) {
    std::printf("%7d   %11.4f   %15.4f   %5.2f   %9.2e   %s\n", n, ours.seconds, peer.seconds,
                ours.seconds / peer.seconds, error, ok ? "ok" : "failed");
  }
  return ok;
}

}  // namespace

int main(int argc, char** argv) {
  const auto argument = [&](int k, int otherwise) { return k < argc ? std::atoi(argv[k]) : otherwise; };
  const int n = argument(1, 4000), block = argument(2, 64), repeats = argument(3, 3);
  // Beyond this, ScaLAPACK may be unable to count its workspace.
  constexpr int kLargest = 30000;
  if (argc > 4 || n < 1 || n > kLargest || block < 1 || block > n || repeats < 1) {
    std::fprintf(stderr,
                 "usage: mpirun -np P bench_scalapack [N [BLOCK [REPEATS]]], with 1 <= BLOCK <= N <= %d\n",
                 kLargest);
    return 2;
  }

  int rank = 0, size = 1, context = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int rows = static_cast<int>(std::sqrt(size));
  while (size % rows != 0) --rows;
  const int columns = size / rows;
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "R", rows, columns);
  const eig::BlockCyclic layout{{block, rows, rank / columns}, {block, columns, rank % columns}};

  if (rank == 0) {
    std::printf("%% grid %d x %d, blocks of %d; OpenBLAS with %s kernels and %d threads in each process\n",
                rows, columns, block, openblas_get_corename(), openblas_get_num_threads());
    std::printf("%%     N   eigmg (sec)   ScaLAPACK (sec)   ratio   |S-S_ref|\n");
  }
  bool ok = compare(std::max(block, std::min(n, kWarmUpSize)), context, layout, false);
  for (int k = 0; k < repeats; ++k) ok = compare(n, context, layout, rank == 0) && ok;
  Cblacs_gridexit(context);
  MPI_Finalize();
  return ok ? 0 : 1;
}
