/* For the tests in C: an assertion, a test matrix, and the judge of its eigenpairs. */
#pragma once

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), exit(1)))

/* Every array has N columns of LD entries, whose type is one of the letters s, d, c and z. */
enum { N = 20, LD = 23 };
typedef struct {
  _Alignas(16) char bytes[LD * N * sizeof(double complex)];
} Array;

static inline double complex entry(char type, const void* array, int i, int j) {
  const int at = i + j * LD;
  if (type == 's') return ((const float*)array)[at];
  if (type == 'd') return ((const double*)array)[at];
  return type == 'c' ? ((const float complex*)array)[at] : ((const double complex*)array)[at];
}

static inline void set_entry(char type, void* array, int i, int j, double complex value) {
  const int at = i + j * LD;
  if (type == 's') ((float*)array)[at] = (float)creal(value);
  if (type == 'd') ((double*)array)[at] = creal(value);
  if (type == 'c') ((float complex*)array)[at] = (float complex)value;
  if (type == 'z') ((double complex*)array)[at] = value;
}

static inline double value(char type, const void* w, int j) {
  return creal(entry(type == 's' || type == 'c' ? 's' : 'd', w, j, 0));
}

/* A Hermitian matrix, a positive definite one, and the identity. */
typedef double complex (*Formula)(char type, int i, int j);
static inline double complex matrix_a(char type, int i, int j) {
  return cos(1.0 + i * j) + (type == 'c' || type == 'z' ? I * sin(i * i - j * j) : 0);
}
static inline double complex matrix_b(char type, int i, int j) {
  return (i == j) + conj(matrix_a(type, i, j)) / (2 * N);
}
static inline double complex identity(char type, int i, int j) { return (void)type, i == j; }

/* Everything outside the triangle 'L' or 'U' is NaN. */
static inline void* fill(char type, Array* array, Formula formula, char uplo) {
  for (int j = 0; j < N; ++j) {
    for (int i = 0; i < LD; ++i) {
      set_entry(type, array, i, j, i < N && (uplo == 'L' ? i >= j : i <= j) ? formula(type, i, j) : NAN);
    }
  }
  return array;
}

static inline double limit_for(char type) { return type == 's' || type == 'c' ? 1e-4 : 2e-13; }

/* Returns whether A u = w B u and U^H B U = I for m pairs, with w ascending. */
static inline int solves(char type, Formula b, int m, const void* w, const void* u) {
  int right = m > 0;
  for (int k = 0; k < m; ++k) {
    double complex bu[N] = {0};
    for (int i = 0; i < N; ++i) {
      double complex au = 0;
      for (int j = 0; j < N; ++j) {
        au += matrix_a(type, i, j) * entry(type, u, j, k);
        bu[i] += b(type, i, j) * entry(type, u, j, k);
      }
      right &= cabs(au - value(type, w, k) * bu[i]) < limit_for(type);
    }
    for (int l = 0; l <= k; ++l) {
      double complex overlap = -(l == k);
      for (int i = 0; i < N; ++i) overlap += conj(entry(type, u, i, l)) * bu[i];
      right &= cabs(overlap) < limit_for(type) && value(type, w, l) <= value(type, w, k);
    }
  }
  return right;
}

/* Returns whether the triangle of `factor` is the Cholesky factor of B, and the other is still NaN. */
static inline int factors_b(char type, const void* factor, char uplo) {
  int right = 1;
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j <= i; ++j) {
      double complex sum = 0;
      for (int k = 0; k <= j; ++k) {
        sum += uplo == 'L' ? entry(type, factor, i, k) * conj(entry(type, factor, j, k))
                           : conj(entry(type, factor, k, i)) * entry(type, factor, k, j);
      }
      right &= cabs(sum - matrix_b(type, i, j)) < limit_for(type);
      right &= i == j || isnan(creal(uplo == 'L' ? entry(type, factor, j, i) : entry(type, factor, i, j)));
    }
  }
  return right;
}
