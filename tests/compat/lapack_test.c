/* What LAPACK's own testers do not try: large orders, 64-bit integers, failures, threads and fork.
 * The argument is the path of the stand-in library. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/c_checks.h"

typedef const void* In;
typedef void* Out;
typedef void RealEvd(In jobz, In uplo, In n, Out a, In lda, Out w, Out work, In lwork, Out iwork, In liwork,
                     Out info);
typedef void ComplexEvd(In jobz, In uplo, In n, Out a, In lda, Out w, Out work, In lwork, Out rwork,
                        In lrwork, Out iwork, In liwork, Out info);
RealEvd ssyevd_, dsyevd_, dsyevd_64_;
ComplexEvd zheevd_, cheevd_64_;
void dsyev_64_(In jobz, In uplo, In n, Out a, In lda, Out w, Out work, In lwork, Out info);
void dsyevr_64_(In jobz, In range, In uplo, In n, Out a, In lda, In vl, In vu, In il, In iu, In abstol, Out m,
                Out w, Out z, In ldz, Out isuppz, Out work, In lwork, Out iwork, In liwork, Out info);
void zhegvd_64_(In itype, In jobz, In uplo, In n, Out a, In lda, Out b, In ldb, Out w, Out work, In lwork,
                Out rwork, In lrwork, Out iwork, In liwork, Out info);
void dsygvd_(In itype, In jobz, In uplo, In n, Out a, In lda, Out b, In ldb, Out w, Out work, In lwork,
             Out iwork, In liwork, Out info);
void zhegvd_(In itype, In jobz, In uplo, In n, Out a, In lda, Out b, In ldb, Out w, Out work, In lwork,
             Out rwork, In lrwork, Out iwork, In liwork, Out info);
void zhegvx_(In itype, In jobz, In range, In uplo, In n, Out a, In lda, Out b, In ldb, In vl, In vu, In il,
             In iu, In abstol, Out m, Out w, Out z, In ldz, Out work, In lwork, Out rwork, Out iwork,
             Out ifail, Out info);

enum { ROOM = 2000 };
static const int n = N, ld = LD, room = ROOM, query = -1;
static const int64_t n64 = N, ld64 = LD, room64 = ROOM, query64 = -1;
static Array a, u, w;
static double work[2 * ROOM], rwork[ROOM];
static int64_t iwork[ROOM];

static char complaint[32];
__attribute__((visibility("default"))) void xerbla_64_(const char* name, const int64_t* argument,
                                                       size_t length) {
  snprintf(complaint, sizeof complaint, "%.*s %d", (int)length, name, (int)*argument);
}
__attribute__((visibility("default"))) void xerbla_(const char* name, const int* argument, size_t length) {
  xerbla_64_(name, &(int64_t){*argument}, length);
}

/* Standard error goes to a file while `body` runs. Whether it then holds the words. */
static int says(void (*body)(void), const char* words) {
  char text[1000] = "";
  FILE* file = tmpfile();
  const int saved = dup(2);
  dup2(fileno(file), 2);
  body();
  dup2(saved, 2);
  close(saved);
  CHECK(pread(fileno(file), text, sizeof text - 1, 0) >= 0 && fclose(file) == 0);
  return strstr(text, words) != NULL;
}

static int info;
static void solve(void) { dsyevd_("v", "l", &n, &a, &ld, &w, work, &room, iwork, &room, &info); }

static void small_problems_are_handed_on(const char* stand_in) {
  setenv("EIGMG_LOG", "1", 1);
  fill('d', &a, matrix_a, 'L');
  CHECK(!says(solve, "eigmg:") && info == 0);
  setenv("EIGMG_MIN_N", "21", 1);
  fill('d', &a, matrix_a, 'L');
  CHECK(!says(solve, "eigmg:") && info == 0 && solves('d', identity, N, &w, &a));

  /* To a LAPACK that a plug-in has loaded; and where there is none, they are solved. */
  int64_t info64 = 1;
  CHECK(dlopen(stand_in, RTLD_NOW | RTLD_LOCAL) != NULL);
  dsyev_64_("V", "L", &n64, &a, &ld64, &w, work, &room64, &info64);
  CHECK(info64 == 77);
  dsyevd_64_("V", "L", &n64, fill('d', &a, matrix_a, 'L'), &ld64, &w, work, &room64, iwork, &room64, &info64);
  CHECK(info64 == 0 && solves('d', identity, N, &w, &a));

  setenv("EIGMG_MIN_N", "20", 1);
  fill('d', &a, matrix_a, 'L');
  CHECK(says(solve, "routine=dsyevd") && info == 0 && solves('d', identity, N, &w, &a));
  unsetenv("EIGMG_LOG");
}

static void workspace_sizes(void) {
  int order = 32766, count = 0;
  dsyevd_("V", "L", &order, NULL, &order, NULL, work, &query, &count, &query, &info);
  CHECK(info == 0 && work[0] == 1 + 6 * 32766.0 + 2 * 32766.0 * 32766 && count == 3 + 5 * 32766);

  setenv("EIGMG_MIN_N", "100000", 1); /* LAPACK cannot take these. */
  order = 32767;
  dsyevd_("V", "L", &order, NULL, &order, NULL, work, &query, &count, &room, &info);
  CHECK(info == 0 && work[0] == 1 && count == 3 + 5 * 32767);
  zheevd_("V", "L", &order, NULL, &order, NULL, work, &room, rwork, &query, &count, &room, &info);
  CHECK(info == 0 && work[0] == 2 * 32767.0 + 32767.0 * 32767 && rwork[0] == 1);
  setenv("EIGMG_MIN_N", "0", 1);

  const int64_t order64 = 40000;
  int64_t info64 = 1;
  dsyevd_64_("V", "L", &order64, NULL, &order64, NULL, work, &query64, iwork, &query64, &info64);
  CHECK(info64 == 0 && work[0] == 1 && iwork[0] == 200003);

  for (order = 2890; order < 2910; ++order) {
    float size = 0;
    ssyevd_("V", "L", &order, NULL, &order, NULL, &size, &query, &count, &query, &info);
    CHECK(info == 0 && (int)size >= 1 + 6 * order + 2 * order * order &&
          (int)size <= 2 + 6 * order + 2 * order * order);
  }
}

/* With a count that has overflowed. It gets as far as the solver, which finds no matrix. */
static void solve_large(void) {
  static double values[40000];
  const int order = 40000, overflowed = -1094727295, enough = INT_MAX;
  dsyevd_("V", "L", &order, NULL, &order, values, NULL, &overflowed, iwork, &enough, &info);
}

static void failures(void) {
  CHECK(says(solve_large, "dsyevd failed: the array of A is null") && info == 1);
  const Array before = *(Array*)fill('d', &a, matrix_a, 'U');
  CHECK(says(solve, "dsyevd failed") && info == 1 && isnan(value('d', &w, N - 1)));
  CHECK(memcmp(&a, &before, sizeof a) == 0);

  fill('d', &a, matrix_a, 'L');
  for (const char* const* name = (const char*[]){"EIGMG_DEVICE_MEMORY", "EIGMG_MIN_N", NULL}; *name; ++name) {
    setenv(*name, "lots", 1);
    CHECK(says(solve, *name) && info == 1);
    unsetenv(*name);
  }
  setenv("EIGMG_MIN_N", "0", 1);
  setenv("EIGMG_IRANGE", "1,2", 1); /* The call's own range holds. */
  solve();
  CHECK(info == 0 && solves('d', identity, N, &w, &a));
}

static void calls_that_lack_memory_are_handed_on(void) {
  setenv("EIGMG_DEVICE_MEMORY", "100", 1);
  fill('d', &a, matrix_a, 'L');
  CHECK(says(solve, "dsyevd goes to the replaced library: not enough memory") && info == 0);
  CHECK(solves('d', identity, N, &w, &a));
  unsetenv("EIGMG_DEVICE_MEMORY");
}

/* Quantum ESPRESSO rebuilds both matrices from their other triangles afterwards. */
static void subset_leaves_the_other_triangles(void) {
  static Array b;
  const int itype = 1, il = 1, iu = 5;
  const double abstol = 0;
  int m = 0, ifail[N] = {9, 9, 9, 9, 9};
  const Array before = *(Array*)fill('z', &a, matrix_a, 'U');
  zhegvx_(&itype, "V", "I", "U", &n, &a, &ld, fill('z', &b, matrix_b, 'U'), &ld, NULL, NULL, &il, &iu,
          &abstol, &m, &w, &u, &ld, work, &room, rwork, iwork, ifail, &info);
  CHECK(info == 0 && m == 5 && ifail[0] == 0 && ifail[4] == 0 && solves('z', matrix_b, 5, &w, &u));
  CHECK(factors_b('z', &b, 'U') && memcmp(&a, &before, sizeof a) == 0);
}

static void wide_integers(void) {
  int64_t info64 = 1, m = 0, support[2 * N] = {0};
  const int64_t il = 3, iu = 7, one = 1;
  cheevd_64_("V", "U", &n64, fill('c', &a, matrix_a, 'U'), &ld64, &w, work, &room64, rwork, &room64, iwork,
             &room64, &info64);
  CHECK(info64 == 0 && solves('c', identity, N, &w, &a));
  cheevd_64_("V", "U", &n64, &a, &ld64, &w, work, &room64, rwork, &one, iwork, &room64, &info64);
  CHECK(info64 == -10 && strcmp(complaint, "CHEEVD 10") == 0);

  fill('d', &a, matrix_a, 'L');
  dsyevr_64_("V", "I", "L", &n64, &a, &ld64, NULL, NULL, &il, &iu, work, &m, &w, &u, &ld64, NULL, work,
             &room64, iwork, &room64, &info64);
  CHECK(info64 == 0 && m == 5 && solves('d', identity, 5, &w, &u));
  dsyevr_64_("V", "A", "L", &n64, &a, &ld64, NULL, NULL, NULL, NULL, work, &m, &w, &u, &ld64, support, work,
             &room64, iwork, &room64, &info64);
  CHECK(info64 == 0 && m == N && solves('d', identity, N, &w, &u) && support[0] == 1 &&
        support[2 * N - 1] == N);
}

static void generalized(const char* jobz, const char* uplo) {
  static Array b;
  const int64_t itype = 1;
  int64_t info64 = 1;
  fill('z', &a, matrix_a, *uplo);
  zhegvd_64_(&itype, jobz, uplo, &n64, &a, &ld64, fill('z', &b, matrix_b, *uplo), &ld64, &w, work, &room64,
             rwork, &room64, iwork, &room64, &info64);
  CHECK(info64 == 0 && factors_b('z', &b, *uplo) && (*jobz == 'N' || solves('z', matrix_b, N, &w, &a)));
  fill('z', &a, matrix_a, *uplo);
  set_entry('z', fill('z', &b, matrix_b, *uplo), 4, 4, 0);
  zhegvd_64_(&itype, jobz, uplo, &n64, &a, &ld64, &b, &ld64, &w, work, &room64, rwork, &room64, iwork,
             &room64, &info64);
  CHECK(info64 == N + 5);
}

/* LAPACK takes any B whose Cholesky factor exists, and so must its stand-in. */
static void nearly_singular_metric(void) {
  const int one = 1, two = 2;
  double identity[] = {1, 0, 0, 1}, b[] = {1, 1, 1, 1 + 0x1p-52}, values[2];
  setenv("EIGMG_MIN_N", "0", 1);
  dsygvd_(&one, "V", "L", &two, identity, &two, b, &two, values, work, &room, iwork, &room, &info);
  CHECK(info == 0 && fabs(values[1] * 0x1p-53 - 1) < 1e-12);
}

/* Arguments 1 to 15 of a generalized driver are just legal, but for number `wrong`. */
static int generalized_info(char type, int wrong) {
  static Array b;
  const int real = type == 'd', itype = wrong == 1 ? 4 : 3, order = wrong == 4 ? -1 : N;
  const int lda = wrong == 6 ? N - 1 : LD, ldb = wrong == 8 ? N - 1 : LD;
  const int lwork = (real ? 1 + 6 * N + 2 * N * N : 2 * N + N * N) - (wrong == 11);
  const int lrwork = 1 + 5 * N + 2 * N * N - (wrong == 13), liwork = 3 + 5 * N - (wrong == (real ? 13 : 15));
  const char *jobz = wrong == 2 ? "?" : "V", *uplo = wrong == 3 ? "?" : "L";
  fill(type, &a, matrix_a, 'L');
  fill(type, &b, matrix_b, 'L');
  complaint[0] = '\0';
  if (real) dsygvd_(&itype, jobz, uplo, &order, &a, &lda, &b, &ldb, &w, work, &lwork, iwork, &liwork, &info);
  if (!real)
    zhegvd_(&itype, jobz, uplo, &order, &a, &lda, &b, &ldb, &w, work, &lwork, rwork, &lrwork, iwork, &liwork,
            &info);
  return info;
}

static void generalized_error_exits_match_lapack(char type) {
  int refused = 0;
  for (int wrong = 0; wrong <= 15; ++wrong) {
    char expected[sizeof complaint];
    setenv("EIGMG_MIN_N", "1000", 1);
    const int by_lapack = generalized_info(type, wrong);
    strcpy(expected, complaint);
    setenv("EIGMG_MIN_N", "0", 1);
    CHECK(generalized_info(type, wrong) == by_lapack && strcmp(complaint, expected) == 0);
    refused += by_lapack < 0;
  }
  CHECK(refused == (type == 'd' ? 8 : 9));
}

static void* solve_repeatedly(void* unused) {
  Array matrix, values;
  double own_work[ROOM];
  int own_iwork[ROOM], own_info = 1;
  for (int repeat = 0; repeat < 10; ++repeat) {
    dsyevd_("V", "L", &n, fill('d', &matrix, matrix_a, 'L'), &ld, &values, own_work, &room, own_iwork, &room,
            &own_info);
    CHECK(own_info == 0 && solves('d', identity, N, &values, &matrix));
  }
  return unused;
}

static void threads_and_fork(void) {
  pthread_t threads[4];
  for (int t = 0; t < 4; ++t) CHECK(pthread_create(&threads[t], NULL, solve_repeatedly, NULL) == 0);

  const pid_t child = fork(); /* The threads are solving. */
  if (child == 0) {
    alarm(60);
    setenv("EIGMG_BACKEND", "cpu", 1); /* CUDA does not survive a fork. */
    solve_repeatedly(NULL);
    _exit(0);
  }
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  for (int t = 0; t < 4; ++t) CHECK(pthread_join(threads[t], NULL) == 0);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  small_problems_are_handed_on(argv[1]);
  workspace_sizes();
  failures();
  calls_that_lack_memory_are_handed_on();
  subset_leaves_the_other_triangles();
  wide_integers();
  generalized("V", "L");
  generalized("V", "U");
  generalized("N", "U");
  nearly_singular_metric();
  generalized_error_exits_match_lapack('d');
  generalized_error_exits_match_lapack('z');
  threads_and_fork();
  return 0;
}
