/* Which calls libeigmg_cusolver leaves to cuSOLVER, and with which workspace. It needs no GPU. */
#include <string.h>

#include "cusolver_stand_in.h"
#include "support/c_checks.h"

#define GIB ((size_t)1 << 30)

static int info;
static const cusolverDnHandle_t handle = (cusolverDnHandle_t)&info;
static double a[1], w[50000], device[4 * N * N], host[100 * N];

/* Returns the device's bytes, or 0 if the query fails. */
static size_t query(int64_t n, int64_t lda, cudaDataType w_type) {
  size_t device_bytes = 0, host_bytes = 0;
  const cusolverStatus_t status = cusolverDnXsyevd_bufferSize(
      handle, NULL, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, n, CUDA_R_64F, NULL, lda, w_type, NULL,
      CUDA_R_64F, &device_bytes, &host_bytes);
  return status == CUSOLVER_STATUS_SUCCESS ? device_bytes : 0;
}

static bool is_token(int64_t n) { return query(n, n, CUDA_R_64F) > 0 && query(n, n, CUDA_R_64F) < 100; }
static bool is_cusolvers(int64_t n) { return query(n, n, CUDA_R_64F) == device_entries(n) * sizeof(double); }

static cusolverStatus_t solve(int64_t n, int64_t lda, bool has_workspace) {
  info = -1, w[0] = 0, stand_in.allocations = 0;
  return cusolverDnXsyevd(handle, NULL, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, n, CUDA_R_64F, a,
                          lda, CUDA_R_64F, w, CUDA_R_64F, device, has_workspace ? sizeof device : 16, host,
                          has_workspace ? sizeof host : 16, &info);
}

static bool is_handed_on(bool has_workspace) {
  return solve(N, N, has_workspace) == CUSOLVER_STATUS_SUCCESS && info == HANDED_ON &&
         stand_in.allocations == !has_workspace && stand_in.live_allocations == 0;
}

static void small_calls_need_no_solver(void) {
  CHECK(is_cusolvers(2047) && is_handed_on(true));
  FILE* const maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) CHECK(strstr(line, "eigmg_private") == NULL);
  fclose(maps);
}

static void large_queries_report_a_token(void) {
  CHECK(is_token(2048) && is_token(50000) && is_token((int64_t)1 << 17));
  CHECK(query(4000, 3999, CUDA_R_64F) == 0 && query(4000, 4000, CUDA_R_32F) == 0);
  /* The token may then be used for a small problem. */
  CHECK(is_handed_on(false) && is_handed_on(true));
}

static void the_cpu_takes_nothing(void) {
  setenv("EIGMG_BACKEND", "cpu", 1);
  CHECK(is_cusolvers(4000));
  unsetenv("EIGMG_BACKEND");
  setenv("EIGMG_NGPU", "many", 1);
  CHECK(is_cusolvers(4000));
  unsetenv("EIGMG_NGPU");
}

static void a_failed_solve_goes_to_cusolver(void) {
  CHECK(is_token(N) && is_handed_on(false) && is_handed_on(true));
  CHECK(solve(N, N - 1, true) == CUSOLVER_STATUS_INVALID_VALUE);
  CHECK(solve(50000, 50000, false) == CUSOLVER_STATUS_ALLOC_FAILED && info == 1 && isnan(w[49999]));
}

static void a_captured_stream_is_cusolvers(void) {
  stand_in.is_captured = true;
  CHECK(is_cusolvers(N) && is_handed_on(true));
  CHECK(solve(N, N, false) == CUSOLVER_STATUS_EXECUTION_FAILED && info == -1 && stand_in.allocations == 0);
  stand_in.is_captured = false;
}

static void a_full_card_is_cusolvers_if_it_could_fit(void) {
  stand_in.free_bytes = 1000;
  CHECK(is_cusolvers(N) && is_cusolvers(30000) && is_handed_on(true) && is_token(50000));
  stand_in.total_bytes = 20 * GIB;
  CHECK(is_token(30000));
  CHECK(solve(N, N, false) == CUSOLVER_STATUS_ALLOC_FAILED && info == 1 && isnan(w[0]));
  stand_in.free_bytes = stand_in.total_bytes = 80 * GIB;
}

static void a_lent_call_keeps_its_arguments(void) {
  cuDoubleComplex za = {3, 0}, zb = {5, 0}, token;
  int m = 7, lwork = 0;
#define PROBLEM(n)                                                                                        \
  handle, CUSOLVER_EIG_TYPE_2, CUSOLVER_EIG_MODE_VECTOR, CUSOLVER_EIG_RANGE_I, CUBLAS_FILL_MODE_LOWER, n, \
      &za, (n) + 1, &zb, (n) + 2, 0.5, 1.5, 4, 9, &m, w
  CHECK(cusolverDnZhegvdx_bufferSize(PROBLEM(N), &lwork) == CUSOLVER_STATUS_SUCCESS && lwork == 1);
  w[0] = 11;
  CHECK(cusolverDnZhegvdx(PROBLEM(N), &token, lwork, &info) == CUSOLVER_STATUS_SUCCESS && info == HANDED_ON);
  CHECK(stand_in.last_sum == 2 + 2 * 1 + 3 * 1002 + 5 * N + 6 * 3 + 7 * (N + 1) + 8 * 5 + 9 * (N + 2) +
                                 10 * 0.5 + 11 * 1.5 + 12 * 4 + 13 * 9 + 14 * 7 + 15 * 11);
  /* At this order cuSOLVER's count wraps round to a positive one. */
  CHECK(cusolverDnZhegvdx(PROBLEM(33000), &token, lwork, &info) == CUSOLVER_STATUS_ALLOC_FAILED && m == 0);
}

int main(void) {
  const char* const settings[] = {"EIGMG_MIN_N",   "EIGMG_BACKEND", "EIGMG_NGPU",
                                  "EIGMG_DEVICES", "EIGMG_RANKS",   "EIGMG_DEVICE_MEMORY"};
  for (size_t k = 0; k < sizeof settings / sizeof *settings; ++k) unsetenv(settings[k]);
  stand_in.free_bytes = stand_in.total_bytes = 80 * GIB;
  small_calls_need_no_solver();
  large_queries_report_a_token();
  the_cpu_takes_nothing();
  setenv("EIGMG_MIN_N", "1", 1);
  a_failed_solve_goes_to_cusolver();
  a_captured_stream_is_cusolvers();
  a_full_card_is_cusolvers_if_it_could_fit();
  a_lent_call_keeps_its_arguments();
  /* The stand-in lacks this routine. */
  int lwork = 0;
  CHECK(cusolverDnDsyevd_bufferSize(handle, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, N, a, N, w,
                                    &lwork) == CUSOLVER_STATUS_NOT_INITIALIZED);
  return 0;
}
