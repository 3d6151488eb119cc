/* The C interface, from C. */
#include <eig/eigmg.h>
#include <string.h>

#include "support/c_checks.h"

static Array a, b, u, w, before;
static eigmg_solver* solver;

static eigmg_status solve(char type, char uplo, void* vectors, int64_t capacity, int64_t* count) {
  void *matrix = &a, *values = &w;
  if (type == 's') return eigmg_ssyev(solver, uplo, N, matrix, LD, values, vectors, LD, capacity, count);
  if (type == 'd') return eigmg_dsyev(solver, uplo, N, matrix, LD, values, vectors, LD, capacity, count);
  if (type == 'c') return eigmg_cheev(solver, uplo, N, matrix, LD, values, vectors, LD, capacity, count);
  return eigmg_zheev(solver, uplo, N, matrix, LD, values, vectors, LD, capacity, count);
}

static int fails(eigmg_status status, eigmg_status expected, const char* words) {
  return status == expected && strstr(eigmg_message(solver), words) != NULL;
}

static void whole_spectrum(char type, char uplo) {
  int64_t count = 0;
  before = *(Array*)fill(type, &a, matrix_a, uplo);
  CHECK(solve(type, uplo, &u, N, &count) == EIGMG_SUCCESS && *eigmg_message(solver) == '\0');
  CHECK(count == N && solves(type, identity, N, &w, &u) && memcmp(&a, &before, sizeof a) == 0);
  memset(&w, 0, sizeof w);
  CHECK(solve(type, uplo, NULL, N, NULL) == EIGMG_SUCCESS && solves(type, identity, N, &w, &u));
  CHECK(solve(type, uplo, &a, N, NULL) == EIGMG_SUCCESS && solves(type, identity, N, &w, &a));
}

static void subsets_and_figures(void) {
  int64_t count = 0;
  fill('d', &a, matrix_a, 'L');
  CHECK(solve('d', 'l', NULL, N, NULL) == EIGMG_SUCCESS && isnan(eigmg_figure(solver, "residual")));
  const Array all = w;
  CHECK(eigmg_set(solver, "check", "on") == EIGMG_SUCCESS &&
        eigmg_select_indices(solver, 2, 5) == EIGMG_SUCCESS);
  CHECK(solve('d', 'L', &u, 3, &count) == EIGMG_SUCCESS && count == 3 && solves('d', identity, 3, &w, &u));
  CHECK(fabs(value('d', &w, 0) - value('d', &all, 2)) < 1e-13 && eigmg_figure(solver, "first_index") == 2);
  CHECK(eigmg_figure(solver, "residual") < 1e-15 && eigmg_figure(solver, "peak_device_bytes") > 0);
  CHECK(isnan(eigmg_figure(solver, "colour")) && isnan(eigmg_figure(solver, NULL)));

  CHECK(eigmg_select_values(solver, value('d', &all, N - 3) + 1e-9, INFINITY) == EIGMG_SUCCESS);
  CHECK(solve('d', 'L', &u, N, &count) == EIGMG_SUCCESS && count == 2 && solves('d', identity, 2, &w, &u));
  CHECK(fails(solve('d', 'L', &u, 1, &count), EIGMG_INVALID_ARGUMENT, "room for 1") && count == 0);
  CHECK(fails(solve('d', 'L', NULL, 1, &count), EIGMG_INVALID_ARGUMENT, "room for 1"));
  CHECK(isnan(eigmg_figure(solver, "seconds")) && eigmg_select_all(solver) == EIGMG_SUCCESS);
}

static void errors(void) {
  double *matrix = fill('d', &a, matrix_a, 'L'), *values = (void*)&w;
  CHECK(eigmg_select_all(NULL) == EIGMG_INVALID_ARGUMENT && strstr(eigmg_message(NULL), "null") != NULL);
  CHECK(fails(eigmg_set(solver, "colour", "red"), EIGMG_INVALID_ARGUMENT, "colour"));
  CHECK(fails(eigmg_set(solver, NULL, "red"), EIGMG_INVALID_ARGUMENT, "null"));
  CHECK(fails(eigmg_select_indices(solver, 3, 2), EIGMG_INVALID_ARGUMENT, "first <= last"));
  CHECK(fails(solve('d', 'X', &u, N, NULL), EIGMG_INVALID_ARGUMENT, "uplo"));
  CHECK(fails(solve('d', 'U', &u, N, NULL), EIGMG_NOT_FINITE, ""));
  CHECK(fails(eigmg_dsyev(solver, 'L', -1, matrix, LD, values, NULL, 0, N, NULL), EIGMG_INVALID_ARGUMENT,
              "-1"));
  CHECK(fails(eigmg_dsyev(solver, 'L', N, matrix, 1, values, NULL, 0, N, NULL), EIGMG_INVALID_ARGUMENT,
              "leading"));
  CHECK(
      fails(eigmg_dsyev(solver, 'L', N, matrix, LD, NULL, NULL, 0, N, NULL), EIGMG_INVALID_ARGUMENT, "null"));
  CHECK(eigmg_dsyev(solver, 'L', 0, NULL, 1, NULL, NULL, 1, 0, NULL) == EIGMG_SUCCESS);

  CHECK(fails(eigmg_use_device_arrays(solver, -1, NULL), EIGMG_INVALID_ARGUMENT, "-1"));
  CHECK(eigmg_use_device_arrays(solver, 999, NULL) == EIGMG_SUCCESS &&
        solve('d', 'L', &u, N, NULL) != EIGMG_SUCCESS);
  CHECK(eigmg_use_host_arrays(solver) == EIGMG_SUCCESS);

  CHECK(eigmg_set(solver, "device-memory", "100") == EIGMG_SUCCESS);
  CHECK(fails(solve('d', 'L', &a, N, NULL), EIGMG_DEVICE_MEMORY, "memory"));
  CHECK(eigmg_figure(solver, "bytes_needed") > 100 && eigmg_figure(solver, "input_overwritten") == 0);

  setenv("EIGMG_DEVICES", "999", 1);
  CHECK(eigmg_read_environment(solver) == EIGMG_SUCCESS &&
        fails(solve('d', 'L', &a, N, NULL), EIGMG_NO_DEVICE, "999"));
  unsetenv("EIGMG_DEVICES");
  CHECK(eigmg_read_environment(solver) == EIGMG_SUCCESS);
}

static int until_half(void* context, const char* stage, double fraction) {
  *(double*)context = fraction;
  return *stage != '\0' && fraction < 0.5;
}

static void progress(void) {
  double reached = -1;
  fill('d', &a, matrix_a, 'L');
  CHECK(eigmg_set_progress(solver, until_half, &reached) == EIGMG_SUCCESS);
  CHECK(solve('d', 'L', &u, N, NULL) == EIGMG_CANCELLED && reached >= 0.5);
  CHECK(eigmg_set_progress(solver, NULL, NULL) == EIGMG_SUCCESS &&
        solve('d', 'L', &u, N, NULL) == EIGMG_SUCCESS);
}

static eigmg_status solve_with_b(char type, int form, char uplo, int64_t ldb) {
  void *matrix = fill(type, &a, matrix_a, uplo), *metric = &b, *values = &w;
  if (type == 's')
    return eigmg_ssygv(solver, form, uplo, N, matrix, LD, metric, ldb, values, matrix, LD, N, NULL);
  if (type == 'd')
    return eigmg_dsygv(solver, form, uplo, N, matrix, LD, metric, ldb, values, matrix, LD, N, NULL);
  if (type == 'c')
    return eigmg_chegv(solver, form, uplo, N, matrix, LD, metric, ldb, values, matrix, LD, N, NULL);
  return eigmg_zhegv(solver, form, uplo, N, matrix, LD, metric, ldb, values, matrix, LD, N, NULL);
}

static void generalized(char type, char uplo) {
  before = *(Array*)fill(type, &b, matrix_b, uplo);
  CHECK(solve_with_b(type, 1, uplo, LD) == EIGMG_SUCCESS && solves(type, matrix_b, N, &w, &a));
  CHECK(memcmp(&b, &before, sizeof b) == 0);
  CHECK(fails(solve_with_b(type, 4, uplo, LD), EIGMG_INVALID_ARGUMENT, "form"));
  CHECK(fails(solve_with_b(type, 1, uplo, N - 1), EIGMG_INVALID_ARGUMENT, "of B"));
  set_entry(type, &b, 6, 6, -1);
  CHECK(solve_with_b(type, 1, uplo, LD) == EIGMG_NOT_POSITIVE_DEFINITE &&
        eigmg_figure(solver, "leading_minor") == 7);
}

static int inverse(void* calls, int64_t count, const double* values, double* weights) {
  for (int64_t k = 0; k < count; ++k) weights[k] = 1 / values[k];
  return ++*(int*)calls == 1;
}

/* With U^H B U = I, the sum of u u^H / w is the inverse of A, whatever B is. */
static int inverts_a(const void* p) {
  int right = 1;
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) {
      double complex sum = -(i == j);
      for (int k = 0; k < N; ++k) sum += matrix_a('z', i, k) * entry('z', p, k, j);
      right &= cabs(sum) < 1e-10;
    }
  }
  return right;
}

static void metrics_and_functions(void) {
  void *matrix = fill('z', &a, matrix_a, 'U'), *metric = fill('z', &b, matrix_b, 'U'), *p = &before,
       *values = &w;
  int calls = 0;
  CHECK(eigmg_zfunm(solver, 'U', N, matrix, LD, NULL, 0, inverse, &calls, p, LD) == EIGMG_SUCCESS &&
        inverts_a(p));
  CHECK(eigmg_zfunm(solver, 'U', N, matrix, LD, metric, LD, inverse, &calls, p, LD) == EIGMG_CANCELLED);

  eigmg_metric* kept = NULL;
  CHECK(eigmg_zfactor(solver, 'U', N, metric, LD, &kept) == EIGMG_SUCCESS &&
        eigmg_figure(solver, "dropped") == 0);
  CHECK(eigmg_use_metric(solver, kept) == EIGMG_SUCCESS);
  eigmg_destroy_metric(kept);
  CHECK(fails(solve_with_b('z', 1, 'U', LD), EIGMG_INVALID_ARGUMENT, "both"));
  CHECK(eigmg_zhegv(solver, 1, 'U', N, matrix, LD, NULL, 0, values, p, LD, N, NULL) == EIGMG_SUCCESS);
  CHECK(solves('z', matrix_b, N, values, p));
  calls = 0;
  CHECK(eigmg_zfunm(solver, 'U', N, matrix, LD, NULL, 0, inverse, &calls, p, LD) == EIGMG_SUCCESS &&
        inverts_a(p));
  CHECK(fails(solve_with_b('d', 1, 'U', LD), EIGMG_INVALID_ARGUMENT, "precision"));
  CHECK(eigmg_use_metric(solver, NULL) == EIGMG_SUCCESS);

  /* A factor of 2 I divides the eigenvalues by 4. */
  fill('d', &b, identity, 'L');
  CHECK(solve_with_b('d', 1, 'L', LD) == EIGMG_SUCCESS);
  const double top = value('d', values, N - 1), next = value('d', values, N - 2);
  for (int i = 0; i < N; ++i) set_entry('d', &b, i, i, 2);
  CHECK(eigmg_use_metric_factor(solver, 1) == EIGMG_SUCCESS &&
        eigmg_select_largest(solver, 1) == EIGMG_SUCCESS);
  CHECK(solve_with_b('d', 1, 'L', LD) == EIGMG_SUCCESS && fabs(4 * value('d', values, 0) - top) < 1e-13);
  CHECK(fabs(4 * eigmg_figure(solver, "value_below") - next) < 1e-13 &&
        isnan(eigmg_figure(solver, "value_above")));
  CHECK(eigmg_use_metric_factor(solver, 0) == EIGMG_SUCCESS && eigmg_select_all(solver) == EIGMG_SUCCESS);
}

int main(void) {
  CHECK(strcmp(eigmg_version(), EIGMG_VERSION) == 0);
  solver = eigmg_create();
  errors();
  for (const char* type = "sdcz"; *type != '\0'; ++type) {
    for (const char* uplo = "LU"; *uplo != '\0'; ++uplo) {
      whole_spectrum(*type, *uplo);
      generalized(*type, *uplo);
    }
  }
  metrics_and_functions();
  progress();
  subsets_and_figures();
  eigmg_destroy(solver);
  eigmg_destroy(NULL);
  return 0;
}
