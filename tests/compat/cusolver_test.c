/* Compares each routine of libeigmg_cusolver with the real one, on a GPU. It reports every case that fails.
 */
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "support/c_checks.h"

enum routine { EVD, EVDX, GVD, GVDX, X_EVD, X_EVDX, X_BATCHED, ROUTINES };

struct problem {
  enum routine routine;
  char type, uplo;
  cusolverEigType_t itype;
  cusolverEigMode_t jobz;
  cusolverEigRange_t range;
  double vl, vu;
  bool is_indefinite;
};

struct arrays {
  Array a, b, w;
  int info;
};

struct outcome {
  struct arrays arrays;
  cusolverStatus_t status;
  int m;
  size_t work_bytes;
  bool is_ours;
};

enum { IL = 3, IU = 8 };

static cusolverDnHandle_t handle;
static cusolverDnParams_t params;
static cudaStream_t stream;
static struct arrays *on_device, *pinned;
static void *device_work, *host_work;
static int cases, failures;

static void pause_stream(void* unused) { (void)unused, usleep(2000); }

/* Allocates the workspace and sends the input. That is still on its way when the routine is called, so a
 * solve that ignores the stream is wrong. */
static bool prepare(struct outcome* out, size_t device_bytes, size_t host_bytes) {
  free(host_work);
  host_work = malloc(host_bytes + 1);
  out->work_bytes = device_bytes;
  return cudaFree(device_work) == cudaSuccess && cudaMalloc(&device_work, device_bytes) == cudaSuccess &&
         cudaLaunchHostFunc(stream, pause_stream, NULL) == cudaSuccess &&
         cudaMemcpyAsync(on_device, pinned, sizeof *pinned, cudaMemcpyDefault, stream) == cudaSuccess;
}

/* clang-format off */
#define UPLO (p->uplo == 'L' ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER)
#define A (void*)&on_device->a, LD
#define B (void*)&on_device->b, LD
#define W (void*)&on_device->w
#define SUBSET(R) (R)p->vl, (R)p->vu, IL, IU, &out->m

#define TYPED(name, T, ...)                                                              \
  const cusolverStatus_t status = name##_bufferSize(handle, __VA_ARGS__, &lwork);        \
  if (status != CUSOLVER_STATUS_SUCCESS) return status;                                  \
  if (!prepare(out, (size_t)lwork * sizeof(T), 0)) return CUSOLVER_STATUS_ALLOC_FAILED;  \
  return name(handle, __VA_ARGS__, device_work, lwork, &on_device->info)

#define CALLS(Xsy, T, R)                                                                               \
  static cusolverStatus_t call_##Xsy(const struct problem* p, struct outcome* out) {                   \
    int lwork = 0;                                                                                     \
    if (p->routine == EVD) { TYPED(cusolverDn##Xsy##evd, T, p->jobz, UPLO, N, A, W); }                 \
    if (p->routine == EVDX) { TYPED(cusolverDn##Xsy##evdx, T, p->jobz, p->range, UPLO, N, A, SUBSET(R), W); } \
    if (p->routine == GVD) { TYPED(cusolverDn##Xsy##gvd, T, p->itype, p->jobz, UPLO, N, A, B, W); }    \
    TYPED(cusolverDn##Xsy##gvdx, T, p->itype, p->jobz, p->range, UPLO, N, A, B, SUBSET(R), W);         \
  }
CALLS(Ssy, float, float)
CALLS(Dsy, double, double)
CALLS(Che, cuComplex, float)
CALLS(Zhe, cuDoubleComplex, double)

#define SINGLE
#define BATCH_OF_ONE , 1
#define GENERIC(name, LAST, ...)                                                                       \
  status = name##_bufferSize(handle, params, p->jobz, __VA_ARGS__, real, W, type, &device_bytes,       \
                             &host_bytes LAST);                                                        \
  if (status != CUSOLVER_STATUS_SUCCESS) return status;                                                \
  if (!prepare(out, device_bytes, host_bytes)) return CUSOLVER_STATUS_ALLOC_FAILED;                    \
  status = name(handle, params, p->jobz, __VA_ARGS__, real, W, type, device_work, device_bytes, host_work, \
                host_bytes, &on_device->info LAST)
/* clang-format on */

static cusolverStatus_t call_generic(const struct problem* p, struct outcome* out) {
  const bool is_single = p->type == 's' || p->type == 'c';
  const cudaDataType real = is_single ? CUDA_R_32F : CUDA_R_64F;
  const cudaDataType type = p->type == 'c' ? CUDA_C_32F : p->type == 'z' ? CUDA_C_64F : real;
  float singles[] = {(float)p->vl, (float)p->vu};
  double doubles[] = {p->vl, p->vu};
  size_t device_bytes = 0, host_bytes = 0;
  int64_t m = N;
  cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
  if (p->routine == X_EVDX) {
    void *const vl = is_single ? (void*)singles : doubles, *const vu =
                                                               is_single ? (void*)&singles[1] : &doubles[1];
    GENERIC(cusolverDnXsyevdx, SINGLE, p->range, UPLO, N, type, A, vl, vu, IL, IU, &m);
#if CUSOLVER_VERSION >= 11701
  } else if (p->routine == X_BATCHED) {
    GENERIC(cusolverDnXsyevBatched, BATCH_OF_ONE, UPLO, N, type, A);
#endif
  } else {
    GENERIC(cusolverDnXsyevd, SINGLE, UPLO, N, type, A);
  }
  out->m = (int)m;
  return status;
}

static cusolverStatus_t call(const struct problem* p, struct outcome* out) {
  if (p->routine >= X_EVD) return call_generic(p, out);
  if (p->type == 's') return call_Ssy(p, out);
  if (p->type == 'd') return call_Dsy(p, out);
  return p->type == 'c' ? call_Che(p, out) : call_Zhe(p, out);
}

/* cuSOLVER may read beyond the triangle, so only the drop-in gets NaN there. */
static void fill_input(const struct problem* p, bool with_nan) {
  fill(p->type, &pinned->a, matrix_a, p->uplo), fill(p->type, &pinned->b, matrix_b, p->uplo);
  for (int k = 0; k < LD * N && !with_nan; ++k) {
    set_entry(p->type, &pinned->a, k % LD, k / LD, matrix_a(p->type, k % LD, k / LD));
    set_entry(p->type, &pinned->b, k % LD, k / LD, matrix_b(p->type, k % LD, k / LD));
  }
  if (p->is_indefinite) set_entry(p->type, &pinned->b, 2, 2, -1);
  pinned->info = -99;
}

/* The log says who has solved. */
static struct outcome run(const struct problem* p, const char* least_order, bool with_nan) {
  setenv("EIGMG_MIN_N", least_order, 1);
  fill_input(p, with_nan);
  FILE* const log = tmpfile();
  const int console = dup(STDERR_FILENO);
  struct outcome out = {.m = N};
  CHECK(log != NULL && dup2(fileno(log), STDERR_FILENO) >= 0);
  out.status = call(p, &out);
  CHECK(dup2(console, STDERR_FILENO) >= 0 && close(console) == 0);
  rewind(log);
  for (char line[1024]; fgets(line, sizeof line, log) != NULL;) {
    const bool is_solve = strstr(line, "routine=cusolverDn") != NULL;
    out.is_ours |= is_solve;
    if (!is_solve) fputs(line, stderr);
  }
  fclose(log);
  CHECK(cudaMemcpyAsync(&out.arrays, on_device, sizeof out.arrays, cudaMemcpyDefault, stream) == cudaSuccess);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
  return out;
}

#define EXPECT(condition) expect(condition, #condition, p)
static void expect(bool holds, const char* what, const struct problem* p) {
  if (holds) return;
  ++failures;
  fprintf(stderr, "routine %d, type %c, uplo %c, itype %d, jobz %d, range %d: failed: %s\n", p->routine,
          p->type, p->uplo, p->itype, p->jobz, p->range, what);
}

static bool have_same_values(char type, const struct outcome* x, const struct outcome* y) {
  bool same = x->m == y->m && x->m > 0;
  for (int k = 0; k < x->m && same; ++k)
    same = fabs(value(type, &x->arrays.w, k) - value(type, &y->arrays.w, k)) < 5 * limit_for(type);
  return same;
}

static struct outcome compare(const struct problem* p) {
  const struct outcome real = run(p, "1000", false), ours = run(p, "1", true);
  const struct arrays* const got = &ours.arrays;
  const bool has_b = p->routine == GVD || p->routine == GVDX;
  const int before = failures;
  ++cases;
  EXPECT(!real.is_ours && ours.work_bytes < real.work_bytes);
  EXPECT(ours.status == real.status && got->info == real.arrays.info);
  EXPECT(ours.status == CUSOLVER_STATUS_SUCCESS && got->info == (p->is_indefinite ? N + 3 : 0));
  if (failures > before) {
    fprintf(stderr, "  status and info are %d and %d, and cuSOLVER's are %d and %d\n", ours.status, got->info,
            real.status, real.arrays.info);
  }
  if (p->is_indefinite) return real;
  EXPECT(ours.is_ours);
  EXPECT(have_same_values(p->type, &ours, &real));
  EXPECT(isnan(creal(entry(p->type, &got->a, N, 0))));
  if (has_b) EXPECT(factors_b(p->type, &got->b, p->uplo));
  if (p->jobz == CUSOLVER_EIG_MODE_VECTOR && (!has_b || p->itype == CUSOLVER_EIG_TYPE_1))
    EXPECT(solves(p->type, has_b ? matrix_b : identity, ours.m, &got->w, &got->a));
  return real;
}

static void compare_routine(enum routine routine, char type, char uplo) {
  struct problem p = {
      routine, type,   uplo, CUSOLVER_EIG_TYPE_1, CUSOLVER_EIG_MODE_VECTOR, CUSOLVER_EIG_RANGE_ALL,
      .vl = 0, .vu = 1};
  const struct outcome all = compare(&p);
  if (routine == EVDX || routine == GVDX || routine == X_EVDX) {
    p.vl = (value(type, &all.arrays.w, 1) + value(type, &all.arrays.w, 2)) / 2;
    p.vu = (value(type, &all.arrays.w, N - 3) + value(type, &all.arrays.w, N - 2)) / 2;
    p.range = CUSOLVER_EIG_RANGE_V, compare(&p);
    p.range = CUSOLVER_EIG_RANGE_I, compare(&p);
  }
  p.jobz = CUSOLVER_EIG_MODE_NOVECTOR, compare(&p);
  if (routine != GVD && routine != GVDX) return;
  p.itype = uplo == 'L' ? CUSOLVER_EIG_TYPE_2 : CUSOLVER_EIG_TYPE_3, compare(&p);
  p.is_indefinite = true, compare(&p);
}

/* The solver cannot work in one byte, so cuSOLVER gets a call whose workspace is a token. */
static void compare_lent(const struct problem* p) {
  const struct outcome real = run(p, "1000", false);
  setenv("EIGMG_DEVICE_MEMORY", "1", 1);
  const struct outcome lent = run(p, "1", false);
  unsetenv("EIGMG_DEVICE_MEMORY");
  ++cases;
  EXPECT(!lent.is_ours && lent.work_bytes < real.work_bytes);
  EXPECT(lent.status == CUSOLVER_STATUS_SUCCESS && lent.arrays.info == 0);
  EXPECT(have_same_values(p->type, &lent, &real));
}

int main(void) {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    puts("SKIPPED: the comparison with cuSOLVER, because there is no GPU");
    return 77;
  }
  setenv("EIGMG_LOG", "1", 1);
  unsetenv("EIGMG_BACKEND");
  CHECK(cudaMalloc((void**)&on_device, sizeof *on_device) == cudaSuccess);
  CHECK(cudaMallocHost((void**)&pinned, sizeof *pinned) == cudaSuccess);
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  CHECK(cusolverDnCreate(&handle) == CUSOLVER_STATUS_SUCCESS);
  CHECK(cusolverDnCreateParams(&params) == CUSOLVER_STATUS_SUCCESS);
  CHECK(cusolverDnSetStream(handle, stream) == CUSOLVER_STATUS_SUCCESS);
  for (enum routine routine = EVD; routine < ROUTINES; ++routine) {
    for (const char* type = "sdcz"; *type != '\0'; ++type) {
      setenv("EIGMG_HAND_OFF", "never", 1);
      compare_routine(routine, *type, 'L');
      /* A hand-off that came back to the drop-in would wait for its own solve. */
      setenv("EIGMG_HAND_OFF", "always", 1);
      compare_routine(routine, *type, 'U');
      compare_lent(&(struct problem){routine, *type, 'L', CUSOLVER_EIG_TYPE_1, CUSOLVER_EIG_MODE_VECTOR,
                                     CUSOLVER_EIG_RANGE_I, .vl = 0, .vu = 1});
    }
  }
  unsetenv("EIGMG_LOG");
  printf("%d cases, %d failed expectations\n", cases, failures);
  return failures > 0;
}
