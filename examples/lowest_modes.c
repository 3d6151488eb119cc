/* The C interface: the five lowest modes of a chain of equal masses and springs, fixed at both ends. */
#include <eig/eigmg.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 300, MODES = 5 };

int main(void) {
  static double stiffness[N * N], squares[MODES], shapes[N * MODES]; /* Column-major. */
  for (int j = 0; j < N; ++j) {
    stiffness[j + j * N] = 2;
    if (j + 1 < N) stiffness[j + 1 + j * N] = -1;
  }

  eigmg_solver* solver = eigmg_create();
  if (eigmg_read_environment(solver) != EIGMG_SUCCESS ||
      eigmg_select_indices(solver, 0, MODES) != EIGMG_SUCCESS ||
      eigmg_dsyev(solver, 'L', N, stiffness, N, squares, shapes, N, MODES, NULL) != EIGMG_SUCCESS) {
    fprintf(stderr, "%s\n", eigmg_message(solver));
    eigmg_destroy(solver);
    return EXIT_FAILURE;
  }
  printf("solved in %.3f s\n", eigmg_figure(solver, "seconds"));
  eigmg_destroy(solver);

  int wrong = 0;
  for (int k = 0; k < MODES; ++k) {
    const double angle = acos(-1.0) * (k + 1) / (N + 1), exact = 2 * sin(angle / 2);
    printf("mode %d: frequency %.10f, exactly %.10f\n", k + 1, sqrt(squares[k]), exact);
    wrong |= !(fabs(sqrt(squares[k]) - exact) < 1e-10);
    wrong |= !(fabs(fabs(shapes[k * N]) - sqrt(2.0 / (N + 1)) * sin(angle)) < 1e-10);
  }
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
