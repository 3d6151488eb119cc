/* The lowest modes of a string, with its matrix spread over the processes of an MPI job:
 *   mpirun -np 4 block_cyclic */
#include <eig/eigmg_mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 200, BLOCK = 32, WANTED = 5 };

/* The grid is one row of processes, so each holds whole columns. This is the place of one in the matrix. */
static int global_column(int local, int rank, int size) {
  return (local / BLOCK * size + rank) * BLOCK + local % BLOCK;
}

int main(int argc, char** argv) {
  int rank, size, columns = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  while (global_column(columns, rank, size) < N) ++columns;
  double* a = calloc((size_t)N * (size_t)columns + 1, sizeof *a);
  if (a == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int local = 0; local < columns; ++local) {
    const int j = global_column(local, rank, size);
    a[j + local * N] = 2;
    if (j + 1 < N) a[j + 1 + local * N] = -1;
  }

  eigmg_solver* solver = eigmg_mpi_create(MPI_COMM_WORLD);
  eigmg_use_block_cyclic(solver, BLOCK, BLOCK, 1, size, 0, rank, 0, 0);
  eigmg_select_indices(solver, 0, WANTED);
  double w[WANTED];
  /* The eigenvectors replace the first columns of the matrix. Every rank gets w, and the same status. */
  int failed = eigmg_dsyev(solver, 'L', N, a, N, w, a, N, WANTED, NULL) != EIGMG_SUCCESS;
  if (failed && rank == 0) fprintf(stderr, "%s\n", eigmg_message(solver));

  for (int k = 0; k < WANTED && !failed; ++k) {
    const double exact = 2 - 2 * cos((k + 1) * acos(-1) / (N + 1));
    if (rank == 0) printf("mode %d: %.12f, and exactly %.12f\n", k + 1, w[k], exact);
    failed = !(fabs(w[k] - exact) < 1e-12);
  }
  eigmg_destroy(solver);
  free(a);
  MPI_Finalize();
  return failed;
}
