/* A program that knows only LAPACK, with 32-bit integers. Linked to libeigmg_lapack, it also works from
 * N = 32767 up, where LAPACK cannot count its workspace.
 *
 * The matrix is H D H, for a diagonal D and a reflector H = I - 2 v v^T. So its eigenvalues are known, and a
 * product with it costs O(N), which makes it cheap to check every eigenvector.
 *
 * Usage: calls_dsyevd [N] */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void dsyevd_(const char* jobz, const char* uplo, const int* n, double* a, const int* lda, double* w,
             double* work, const int* lwork, int* iwork, const int* liwork, int* info, size_t jobz_length,
             size_t uplo_length);

static void* allocate(size_t count, size_t size) {
  void* array = calloc(count, size);
  if (array != NULL) return array;
  fprintf(stderr, "no memory for %zu numbers\n", count);
  exit(3);
}

static double dot(size_t n, const double* x, const double* y) {
  double sum = 0;
  for (size_t i = 0; i < n; ++i) sum += x[i] * y[i];
  return sum;
}

/* Keeps a NaN. */
static double worse(double a, double b) { return b > a || isnan(b) ? b : a; }

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int solve(int n, double* a, double* w) {
  double work_size = 0;
  int lwork = -1, liwork = -1, iwork_size = 0, info = 0;
  dsyevd_("V", "L", &n, a, &n, w, &work_size, &lwork, &iwork_size, &liwork, &info, 1, 1);
  if (info != 0) return info;
  lwork = (int)work_size;
  liwork = iwork_size;
  double* work = allocate((size_t)lwork, sizeof *work);
  int* iwork = allocate((size_t)liwork, sizeof *iwork);
  dsyevd_("V", "L", &n, a, &n, w, work, &lwork, iwork, &liwork, &info, 1, 1);
  free(work);
  free(iwork);
  return info;
}

int main(int argc, char** argv) {
  const long order = argc > 1 ? strtol(argv[1], NULL, 10) : 1200;
  if (order < 2 || order > 1000000) {
    fprintf(stderr, "usage: calls_dsyevd [N, from 2 to 1000000]\n");
    return 2;
  }
  const size_t n = (size_t)order;
  double *a = allocate(n * n, sizeof *a), *vectors = allocate(5 * n, sizeof *vectors);
  double *w = vectors, *d = w + n, *v = d + n, *x = v + n, *y = x + n;
  for (size_t i = 0; i < n; ++i) {
    d[i] = 2 * (double)i / (double)(n - 1) - 1;
    v[i] = rand() / (double)RAND_MAX + 0.5;
    x[i] = rand() / (double)RAND_MAX - 0.5;
  }
  const double length = sqrt(dot(n, v, v));
  double vdv = 0;
  for (size_t i = 0; i < n; ++i) {
    v[i] /= length;
    vdv += v[i] * d[i] * v[i];
  }
  for (size_t j = 0; j < n; ++j) {
    for (size_t i = j; i < n; ++i) a[i + j * n] = v[i] * v[j] * (4 * vdv - 2 * d[i] - 2 * d[j]);
    a[j + j * n] += d[j];
  }

  const double start = now();
  const int info = solve((int)n, a, w);
  printf("N = %zu: info = %d after %.2f s\n", n, info, now() - start);
  if (info != 0) return 1;

  /* |A u - w u| = |(D - w) H u|, and U U^T x must be x. */
  double value_error = 0, residual = 0;
  for (size_t j = 0; j < n; ++j) {
    const double* u = a + j * n;
    const double along_v = dot(n, v, u), along_x = dot(n, x, u);
    double sum = 0;
    for (size_t i = 0; i < n; ++i) {
      const double entry = (d[i] - w[j]) * (u[i] - 2 * along_v * v[i]);
      sum += entry * entry;
      y[i] += along_x * u[i];
    }
    residual = worse(residual, sqrt(sum));
    value_error = worse(value_error, fabs(w[j] - d[j]));
  }
  for (size_t i = 0; i < n; ++i) y[i] -= x[i];
  const double orthogonality = sqrt(dot(n, y, y) / dot(n, x, x)), limit = 15 * sqrt((double)n) * DBL_EPSILON;
  const int ok = worse(worse(value_error, residual), orthogonality) <= limit;
  printf("eigenvalues %.1e, worst pair %.1e, orthogonality %.1e, limit %.1e: %s\n", value_error, residual,
         orthogonality, limit, ok ? "ok" : "failed");
  free(a);
  free(vectors);
  return ok ? 0 : 1;
}
