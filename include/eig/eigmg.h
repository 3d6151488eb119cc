/* libeigmg for C: eigenvalues and eigenvectors of dense real symmetric and complex Hermitian matrices.
 * Matrices are column-major. Indices start at 0, and index ranges exclude their end. */
#pragma once

#include <stdint.h>

#include "eig/export.h"

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> eigmg_complex_float;
typedef std::complex<double> eigmg_complex_double;
extern "C" {
#else
typedef float _Complex eigmg_complex_float;
typedef double _Complex eigmg_complex_double;
#endif

/* Later releases may add codes. */
typedef int eigmg_status;
enum {
  EIGMG_SUCCESS = 0,
  EIGMG_INVALID_ARGUMENT = 1,
  EIGMG_NOT_FINITE = 2, /* The triangle that is read holds a NaN or an infinity. */
  EIGMG_OVERFLOW = 3,   /* An eigenvalue is too large for the matrix's type. */
  EIGMG_NO_DEVICE = 4,  /* There are fewer usable GPUs than were asked for. */
  EIGMG_DEVICE_MEMORY = 5,
  EIGMG_HOST_MEMORY = 6,
  EIGMG_NO_CONVERGENCE = 7,
  EIGMG_CHECK_FAILED = 8, /* The certificate or the full check refused the result. */
  EIGMG_DEVICE_FAULT = 9,
  EIGMG_COMMUNICATION = 10,
  EIGMG_IO = 11,
  EIGMG_INTERNAL = 12, /* A defect in the library. */
  EIGMG_CANCELLED = 13,
  EIGMG_DISK_SPACE = 14,
  EIGMG_NOT_POSITIVE_DEFINITE = 15
};

/* A solver holds options, and keeps its devices from one solve to the next. One thread uses it at a time. */
typedef struct eigmg_solver eigmg_solver;

/* Makes a solver with the defaults: one GPU if one is usable, else the CPU; all eigenpairs; host arrays.
 * Returns null if there is no memory for it. Other functions report a null solver as an invalid argument. */
EIGMG_EXPORT eigmg_solver* eigmg_create(void);
/* Frees the solver, which may be null. */
EIGMG_EXPORT void eigmg_destroy(eigmg_solver* solver);

/* Returns why the solver's last call failed, or "" if it did not. The text is valid until its next call. */
EIGMG_EXPORT const char* eigmg_message(const eigmg_solver* solver);

/* Returns the version of the library that is loaded, as "major.minor.patch". */
EIGMG_EXPORT const char* eigmg_version(void);

/* Sets an option under the name and in the form of its command-line flag, without the dashes:
 * eigmg_set(solver, "device-memory", "8GiB"). See docs/reference/options.md. */
EIGMG_EXPORT eigmg_status eigmg_set(eigmg_solver* solver, const char* name, const char* value);
/* Replaces the options and the selection with the defaults, changed by EIGMG_DEVICE_MEMORY and the like. */
EIGMG_EXPORT eigmg_status eigmg_read_environment(eigmg_solver* solver);

/* Selects eigenpairs first <= i < last of the ascending spectrum. Each selection replaces the one before. */
EIGMG_EXPORT eigmg_status eigmg_select_indices(eigmg_solver* solver, int64_t first, int64_t last);
/* Selects the eigenpairs with low < value <= high. */
EIGMG_EXPORT eigmg_status eigmg_select_values(eigmg_solver* solver, double low, double high);
/* These select the `count` algebraically smallest or largest eigenpairs. The values still ascend. */
EIGMG_EXPORT eigmg_status eigmg_select_smallest(eigmg_solver* solver, int64_t count);
EIGMG_EXPORT eigmg_status eigmg_select_largest(eigmg_solver* solver, int64_t count);
EIGMG_EXPORT eigmg_status eigmg_select_all(eigmg_solver* solver);

/* Later solves take their matrices and `u` on this CUDA device, once the work queued on the cudaStream_t
 * `stream` has finished. `w` stays on the host. */
EIGMG_EXPORT eigmg_status eigmg_use_device_arrays(eigmg_solver* solver, int device, void* stream);
EIGMG_EXPORT eigmg_status eigmg_use_host_arrays(eigmg_solver* solver);

/* The solver must come from eigmg_mpi_create. Later solves take `a`, `b` and `u` as this process's parts of
 * block-cyclic arrays, on the host or on a device. Leading dimensions are then local, while n, capacity and w
 * are those of the whole problem. The arguments are ScaLAPACK's, and the solve checks them. A process outside
 * the grid gives -1 for myrow and mycol. */
EIGMG_EXPORT eigmg_status eigmg_use_block_cyclic(eigmg_solver* solver, int64_t mb, int64_t nb, int nprow,
                                                 int npcol, int myrow, int mycol, int rsrc, int csrc);

/* This is called on the solving thread with the fraction of the solve that is done. Returning 0 cancels. */
typedef int (*eigmg_progress)(void* context, const char* stage, double fraction);
/* A null `progress` removes the callback. */
EIGMG_EXPORT eigmg_status eigmg_set_progress(eigmg_solver* solver, eigmg_progress progress, void* context);

/* These solve A u = w u for the selected eigenpairs. A is n x n, in the triangle `uplo`, 'L' or 'U', of `a`.
 *
 *   w         gets the eigenvalues, ascending.
 *   u         gets their eigenvectors; null for none. It may be `a`, which is otherwise left as it was.
 *   capacity  is the number of eigenpairs that `w` and `u` can hold. Selecting more is an error.
 *   count     gets the number of eigenpairs, unless it is null. */
EIGMG_EXPORT eigmg_status eigmg_ssyev(eigmg_solver* solver, char uplo, int64_t n, const float* a, int64_t lda,
                                      float* w, float* u, int64_t ldu, int64_t capacity, int64_t* count);
EIGMG_EXPORT eigmg_status eigmg_dsyev(eigmg_solver* solver, char uplo, int64_t n, const double* a,
                                      int64_t lda, double* w, double* u, int64_t ldu, int64_t capacity,
                                      int64_t* count);
EIGMG_EXPORT eigmg_status eigmg_cheev(eigmg_solver* solver, char uplo, int64_t n,
                                      const eigmg_complex_float* a, int64_t lda, float* w,
                                      eigmg_complex_float* u, int64_t ldu, int64_t capacity, int64_t* count);
EIGMG_EXPORT eigmg_status eigmg_zheev(eigmg_solver* solver, char uplo, int64_t n,
                                      const eigmg_complex_double* a, int64_t lda, double* w,
                                      eigmg_complex_double* u, int64_t ldu, int64_t capacity, int64_t* count);

/* These solve a generalized problem. B is positive definite, in the same triangle of `b`, and is not changed.
 * `form` is 1 for A u = w B u, 2 for A B u = w u, and 3 for B A u = w u. */
EIGMG_EXPORT eigmg_status eigmg_ssygv(eigmg_solver* solver, int form, char uplo, int64_t n, const float* a,
                                      int64_t lda, const float* b, int64_t ldb, float* w, float* u,
                                      int64_t ldu, int64_t capacity, int64_t* count);
EIGMG_EXPORT eigmg_status eigmg_dsygv(eigmg_solver* solver, int form, char uplo, int64_t n, const double* a,
                                      int64_t lda, const double* b, int64_t ldb, double* w, double* u,
                                      int64_t ldu, int64_t capacity, int64_t* count);
EIGMG_EXPORT eigmg_status eigmg_chegv(eigmg_solver* solver, int form, char uplo, int64_t n,
                                      const eigmg_complex_float* a, int64_t lda, const eigmg_complex_float* b,
                                      int64_t ldb, float* w, eigmg_complex_float* u, int64_t ldu,
                                      int64_t capacity, int64_t* count);
EIGMG_EXPORT eigmg_status eigmg_zhegv(eigmg_solver* solver, int form, char uplo, int64_t n,
                                      const eigmg_complex_double* a, int64_t lda,
                                      const eigmg_complex_double* b, int64_t ldb, double* w,
                                      eigmg_complex_double* u, int64_t ldu, int64_t capacity, int64_t* count);

/* A metric holds B's Cholesky factor, and the directions that "metric-threshold" has dropped, in host memory
 * or in a scratch file. It serves any number of solves in its own precision, and no longer needs B. */
typedef struct eigmg_metric eigmg_metric;

/* These factor B, and set *metric to a new metric, or to null if they fail. */
EIGMG_EXPORT eigmg_status eigmg_sfactor(eigmg_solver* solver, char uplo, int64_t n, const float* b,
                                        int64_t ldb, eigmg_metric** metric);
EIGMG_EXPORT eigmg_status eigmg_dfactor(eigmg_solver* solver, char uplo, int64_t n, const double* b,
                                        int64_t ldb, eigmg_metric** metric);
EIGMG_EXPORT eigmg_status eigmg_cfactor(eigmg_solver* solver, char uplo, int64_t n,
                                        const eigmg_complex_float* b, int64_t ldb, eigmg_metric** metric);
EIGMG_EXPORT eigmg_status eigmg_zfactor(eigmg_solver* solver, char uplo, int64_t n,
                                        const eigmg_complex_double* b, int64_t ldb, eigmg_metric** metric);
/* Frees the metric, which may be null. A solver that uses it keeps its data until it takes another. */
EIGMG_EXPORT void eigmg_destroy_metric(eigmg_metric* metric);
/* Later generalized solves and functions take this metric for B, and need a null `b`. A null metric ends
 * that. */
EIGMG_EXPORT eigmg_status eigmg_use_metric(eigmg_solver* solver, const eigmg_metric* metric);
/* Unless `on` is 0, later calls find in `b` not B but its Cholesky factor, as LAPACK's potrf leaves it. */
EIGMG_EXPORT eigmg_status eigmg_use_metric_factor(eigmg_solver* solver, int on);

/* This is called on the solving thread with all `count` selected eigenvalues, and sets a weight for each.
 * Returning 0 cancels. */
typedef int (*eigmg_function)(void* context, int64_t count, const double* values, double* weights);

/* These write U diag(weights) U^H to both triangles of the n x n `p`, which may be `a`. U holds the selected
 * eigenvectors of A u = w u, or of A u = w B u if there is a `b` or a metric, and is never stored. */
EIGMG_EXPORT eigmg_status eigmg_sfunm(eigmg_solver* solver, char uplo, int64_t n, const float* a, int64_t lda,
                                      const float* b, int64_t ldb, eigmg_function f, void* context, float* p,
                                      int64_t ldp);
EIGMG_EXPORT eigmg_status eigmg_dfunm(eigmg_solver* solver, char uplo, int64_t n, const double* a,
                                      int64_t lda, const double* b, int64_t ldb, eigmg_function f,
                                      void* context, double* p, int64_t ldp);
EIGMG_EXPORT eigmg_status eigmg_cfunm(eigmg_solver* solver, char uplo, int64_t n,
                                      const eigmg_complex_float* a, int64_t lda, const eigmg_complex_float* b,
                                      int64_t ldb, eigmg_function f, void* context, eigmg_complex_float* p,
                                      int64_t ldp);
EIGMG_EXPORT eigmg_status eigmg_zfunm(eigmg_solver* solver, char uplo, int64_t n,
                                      const eigmg_complex_double* a, int64_t lda,
                                      const eigmg_complex_double* b, int64_t ldb, eigmg_function f,
                                      void* context, eigmg_complex_double* p, int64_t ldp);

/* Returns a figure of the last solve, or NaN if it has none of that name. Counts are exact.
 *
 *   After a success   seconds, ranks, first_index, peak_device_bytes, peak_host_bytes, disk_bytes,
 *                     communicated_bytes, handed_off (1 if cuSOLVER found the eigenpairs, else 0),
 *                     iterated_vectors (how many came from inverse iteration),
 *                     resumed_from (the share of the work that a checkpoint saved)
 *   With a subset     value_below, value_above, splits_level (1 if it cuts a degenerate level)
 *   With a matrix B   dropped; metric_condition, also if B was refused for it
 *   With "check" on   residual, orthogonality, worst_pair, worst_overlap
 *   After a failure   input_overwritten (0 or 1), bytes_needed, bytes_available, leading_minor */
EIGMG_EXPORT double eigmg_figure(const eigmg_solver* solver, const char* name);

#ifdef __cplusplus
}
#endif
