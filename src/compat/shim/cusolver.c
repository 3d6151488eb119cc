/* libeigmg_cusolver: cuSOLVER's dense eigensolvers and their size queries. cuSOLVER keeps the handle. */
#include <cusolverDn.h>
#include <limits.h>
#include <stdio.h>

#include "compat/cusolver_entry.h"
#include "compat/shim/shim.h"

const char library_name[] = "libeigmg_cusolver", solver_file[] = EIGMG_SERIAL_SOLVER;

/* The solver needs no workspace, but some allocators fail on a size of 0. */
enum { TOKEN_BYTES = 16 };

/* A routine and its query. */
struct driver {
  struct site site;
  struct replaced query;
};

/* A program may keep the workspace of a large problem for a small one, which cuSOLVER then gets. So from the
 * first token size on, the solver looks at the workspace of every call. */
static atomic_bool has_reported_token;

/* Returns the letter of a type that cuSOLVER takes, or else 0. */
static char letter_of(cudaDataType matrix, cudaDataType values, cudaDataType arithmetic) {
  if (arithmetic != matrix) return 0;
  if (values == CUDA_R_32F) return matrix == CUDA_R_32F ? 's' : matrix == CUDA_C_32F ? 'c' : 0;
  if (values == CUDA_R_64F) return matrix == CUDA_R_64F ? 'd' : matrix == CUDA_C_64F ? 'z' : 0;
  return 0;
}

/* Returns false if cuSOLVER is to get the call as it is. A `type` of 0 marks arguments that it refuses. */
static bool is_answered(struct driver* driver, char type, void* const* arguments) {
  static struct replaced get_stream = {.symbol = "cusolverDnGetStream", .library = EIGMG_CUSOLVER_SONAME};
  struct site* const site = &driver->site;
  struct eigmg_cusolver_call* const call = argument(site, arguments, "cusolver");
  if (!find_replaced(&site->replaced) || !find_replaced(&driver->query) || !find_replaced(&get_stream)) {
    fprintf(stderr, "eigmg: %s needs the %s of %s\n", library_name, site->replaced.symbol,
            EIGMG_CUSOLVER_SONAME);
    call->status = CUSOLVER_STATUS_NOT_INITIALIZED;
    return true;
  }

  const bool is_large = integer_argument(site, arguments, "n") >= eigmg_least_order(EIGMG_CUSOLVER, true);
  const cusolverDnHandle_t handle = argument(site, arguments, "handle");
  cudaStream_t stream = NULL;
  const bool is_wanted =
      type != 0 && (is_large || (has_reported_token && !call->is_query)) && handle != NULL &&
      ((__typeof__(&cusolverDnGetStream))get_stream.function)(handle, &stream) == CUSOLVER_STATUS_SUCCESS;
  const struct eigmg_entries* const solver = is_wanted ? open_solver() : NULL;

  call->stream = stream;
  struct eigmg_routine routine = site->routine;
  routine.type = type;
  const enum eigmg_answer answer =
      solver != NULL ? solver->answer(&(struct eigmg_call){.routine = &routine, .arguments = arguments})
                     : EIGMG_FORWARD;
  if (!call->is_query) count_call(site, arguments, answer == EIGMG_SOLVED ? EIGMG_SOLVED : EIGMG_FORWARD);
  if (call->is_query && answer != EIGMG_FORWARD) has_reported_token = true;
  return answer != EIGMG_FORWARD;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and lists cannot be parenthesized here. */

/* Each problem's arguments after the handle. N marks a number, P a pointer, and A an array that is constant
 * in a query. T is the type of the matrices, and R that of the eigenvalues. */
#define JOB(N) N(cusolverEigMode_t, jobz)
#define RANGE(N) N(cusolverEigRange_t, range)
#define SHAPE(N, Int) N(cublasFillMode_t, uplo) N(Int, n)
#define MATRIX(N, A, T) SHAPE(N, int) A(T, a) N(int, lda)
#define PENCIL(N, A, T) MATRIX(N, A, T) A(T, b) N(int, ldb)
#define SUBSET(N, P, R) N(R, vl) N(R, vu) N(int, il) N(int, iu) P(int*, m)
#define EVD(N, P, A, T, R) JOB(N) MATRIX(N, A, T) A(R, w)
#define EVDX(N, P, A, T, R) JOB(N) RANGE(N) MATRIX(N, A, T) SUBSET(N, P, R) A(R, w)
#define GVD(N, P, A, T, R) N(cusolverEigType_t, itype) JOB(N) PENCIL(N, A, T) A(R, w)
#define GVDX(N, P, A, T, R) N(cusolverEigType_t, itype) JOB(N) RANGE(N) PENCIL(N, A, T) SUBSET(N, P, R) A(R, w)

#define X_MATRIX(N, A, T) SHAPE(N, int64_t) N(cudaDataType, a_type) A(T, a) N(int64_t, lda)
#define X_VALUES(N, A, R) N(cudaDataType, w_type) A(R, w) N(cudaDataType, compute_type)
#define X_EVD(N, P, A, T, R) P(cusolverDnParams_t, params) JOB(N) X_MATRIX(N, A, T) X_VALUES(N, A, R)
#define X_EVDX(N, P, A, T, R) P(cusolverDnParams_t, params) JOB(N) RANGE(N) X_MATRIX(N, A, T) \
  P(void*, vl) P(void*, vu) N(int64_t, il) N(int64_t, iu) P(int64_t*, m) X_VALUES(N, A, R)

/* What follows the workspace. */
#define SINGLE(N)
#define BATCH(N) N(int64_t, batch)

#define PARAMETER(Type, x) , Type x
#define ARRAY(Type, x) , Type* x
#define CONSTANT_ARRAY(Type, x) , const Type* x
#define NAME(Type, x) " " #x
#define ITSELF(Type, x) , x
#define ADDRESS(Type, x) , &x
#define POINTER(Type, x) , (void*)x
#define LOAD_NUMBER(Type, x) Type x = *(Type*)*++next;
#define LOAD_POINTER(Type, x) Type x = *++next;
#define LOAD_ARRAY(Type, x) Type* x = *++next;

#define EXPORT __attribute__((visibility("default"))) cusolverStatus_t
#define OF_QUERY(LIST, T, R) cusolverDnHandle_t handle LIST(PARAMETER, PARAMETER, CONSTANT_ARRAY, T, R)
#define OF_ROUTINE(LIST, T, R) cusolverDnHandle_t handle LIST(PARAMETER, PARAMETER, ARRAY, T, R)
#define PROBLEM(LIST) handle LIST(ITSELF, ITSELF, ITSELF, , )
#define REAL_QUERY(name) ((__typeof__(&name##_bufferSize))name##_driver.query.function)
#define REAL_ROUTINE(name) ((__typeof__(&name))name##_driver.site.replaced.function)

/* These three agree on the order of the arguments that the solver gets. */
#define DRIVER(name, Int, LIST, LAST)                                                                    \
  static struct driver name##_driver = {                                                                 \
      .site = {.routine = {#name, " handle" LIST(NAME, NAME, NAME, , ) LAST(NAME) " cusolver", 0,        \
                           sizeof(Int), EIGMG_CUSOLVER},                                              \
               .replaced = {.symbol = #name, .library = EIGMG_CUSOLVER_SONAME}},                                \
      .query = {.symbol = #name "_bufferSize", .library = EIGMG_CUSOLVER_SONAME}};
#define IS_ANSWERED(name, type, LIST, LAST)                                                              \
  (call.measure = name##_measure, call.forward = name##_forward,                                         \
   is_answered(&name##_driver, type, (void*[]){handle LIST(ADDRESS, POINTER, POINTER, , ) LAST(ADDRESS), &call}))
#define LOAD(LIST, LAST, T, R) \
  cusolverDnHandle_t handle = *next; LIST(LOAD_NUMBER, LOAD_POINTER, LOAD_ARRAY, T, R) LAST(LOAD_NUMBER)

/* A routine for one type, whose workspace is a 32-bit count of entries. cuSOLVER needs over 2 n^2 of them,
 * and a count that has wrapped round may look sound. */
#define TYPED(name, type, LIST, T, R)                                                                    \
  DRIVER(name, int, LIST, SINGLE)                                                                        \
  static bool name##_measure(void* const* next, struct eigmg_workspace* needed) {                        \
    LOAD(LIST, SINGLE, T, R)                                                                             \
    int lwork = -1;                                                                                      \
    if (2.0 * n * n > INT_MAX || REAL_QUERY(name)(PROBLEM(LIST), &lwork) != CUSOLVER_STATUS_SUCCESS)     \
      return false;                                                                                      \
    needed->device_bytes = (size_t)lwork * sizeof(T);                                                    \
    return lwork >= 0;                                                                                   \
  }                                                                                                      \
  static int name##_forward(void* const* next, const struct eigmg_workspace* work, int* info) {          \
    LOAD(LIST, SINGLE, T, R)                                                                             \
    return (int)REAL_ROUTINE(name)(PROBLEM(LIST), work->device, (int)(work->device_bytes / sizeof(T)), info); \
  }                                                                                                      \
  EXPORT name##_bufferSize(OF_QUERY(LIST, T, R), int* lwork) {                                           \
    struct eigmg_cusolver_call call = {.is_query = true};                                                \
    if (!IS_ANSWERED(name, lwork != NULL ? type : 0, LIST, SINGLE))                                      \
      return REAL_QUERY(name)(PROBLEM(LIST), lwork);                                                     \
    if (call.status == CUSOLVER_STATUS_SUCCESS) *lwork = (int)(TOKEN_BYTES / sizeof(T));                 \
    return (cusolverStatus_t)call.status;                                                                \
  }                                                                                                      \
  EXPORT name(OF_ROUTINE(LIST, T, R), T* work, int lwork, int* info) {                                   \
    struct eigmg_cusolver_call call = {.work = {work, NULL, (size_t)lwork * sizeof(T), 0}, .info = info}; \
    if (IS_ANSWERED(name, lwork >= 0 ? type : 0, LIST, SINGLE)) return (cusolverStatus_t)call.status;    \
    return REAL_ROUTINE(name)(PROBLEM(LIST), work, lwork, info);                                         \
  }

/* A routine for any type, whose workspace is 64-bit counts of bytes. An older header lacks the batched one. */
#define GENERIC(name, LIST, LAST)                                                                        \
  DRIVER(name, int64_t, LIST, LAST)                                                                      \
  EXPORT name##_bufferSize(OF_QUERY(LIST, void, void), size_t*, size_t* LAST(PARAMETER));                \
  EXPORT name(OF_ROUTINE(LIST, void, void), void*, size_t, void*, size_t, int* LAST(PARAMETER));         \
  static bool name##_measure(void* const* next, struct eigmg_workspace* needed) {                        \
    LOAD(LIST, LAST, void, void)                                                                         \
    return REAL_QUERY(name)(PROBLEM(LIST), &needed->device_bytes, &needed->host_bytes LAST(ITSELF)) ==   \
           CUSOLVER_STATUS_SUCCESS;                                                                      \
  }                                                                                                      \
  static int name##_forward(void* const* next, const struct eigmg_workspace* work, int* info) {          \
    LOAD(LIST, LAST, void, void)                                                                         \
    return (int)REAL_ROUTINE(name)(PROBLEM(LIST), work->device, work->device_bytes, work->host,          \
                                   work->host_bytes, info LAST(ITSELF));                                 \
  }                                                                                                      \
  EXPORT name##_bufferSize(OF_QUERY(LIST, void, void), size_t* device_bytes, size_t* host_bytes LAST(PARAMETER)) { \
    struct eigmg_cusolver_call call = {.is_query = true};                                                \
    const char type = device_bytes != NULL && host_bytes != NULL ? letter_of(a_type, w_type, compute_type) : 0; \
    if (!IS_ANSWERED(name, type, LIST, LAST))                                                            \
      return REAL_QUERY(name)(PROBLEM(LIST), device_bytes, host_bytes LAST(ITSELF));                     \
    if (call.status == CUSOLVER_STATUS_SUCCESS) *device_bytes = *host_bytes = TOKEN_BYTES;               \
    return (cusolverStatus_t)call.status;                                                                \
  }                                                                                                      \
  EXPORT name(OF_ROUTINE(LIST, void, void), void* device, size_t device_bytes, void* host, size_t host_bytes, \
              int* info LAST(PARAMETER)) {                                                               \
    struct eigmg_cusolver_call call = {.work = {device, host, device_bytes, host_bytes}, .info = info};  \
    if (IS_ANSWERED(name, letter_of(a_type, w_type, compute_type), LIST, LAST))                          \
      return (cusolverStatus_t)call.status;                                                              \
    return REAL_ROUTINE(name)(PROBLEM(LIST), device, device_bytes, host, host_bytes, info LAST(ITSELF)); \
  }

#define DRIVERS(Xsy, type, T, R)                  \
  TYPED(cusolverDn##Xsy##evd, type, EVD, T, R)    \
  TYPED(cusolverDn##Xsy##evdx, type, EVDX, T, R)  \
  TYPED(cusolverDn##Xsy##gvd, type, GVD, T, R)    \
  TYPED(cusolverDn##Xsy##gvdx, type, GVDX, T, R)
/* NOLINTEND(bugprone-macro-parentheses) */

DRIVERS(Ssy, 's', float, float)
DRIVERS(Dsy, 'd', double, double)
DRIVERS(Che, 'c', cuComplex, float)
DRIVERS(Zhe, 'z', cuDoubleComplex, double)
GENERIC(cusolverDnXsyevd, X_EVD, SINGLE)
GENERIC(cusolverDnXsyevdx, X_EVDX, SINGLE)
GENERIC(cusolverDnXsyevBatched, X_EVD, BATCH)
/* clang-format on */
