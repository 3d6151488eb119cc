/* What passes between a drop-in, which needs only libc, and the solver that it opens at the first large call.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* No routine has more arguments, with the lengths of its letters. */
enum { EIGMG_MOST_ARGUMENTS = 40 };

/* Whose conventions a routine follows. MAGMA's C routines and cuSOLVER take constants, and all others
 * letters. */
enum eigmg_dialect {
  EIGMG_LAPACK,
  EIGMG_MAGMA,
  EIGMG_MAGMA_FORTRAN,
  EIGMG_SCALAPACK,
  EIGMG_ELPA,
  EIGMG_CUSOLVER
};

struct eigmg_routine {
  const char* name;      /* As the log gives it, such as "zhegvx". */
  const char* signature; /* The arguments' names, with a blank before each. They say what the routine does. */
  char type;             /* s, d, c or z. */
  int integer_bytes;
  enum eigmg_dialect dialect;
};

struct eigmg_call {
  const struct eigmg_routine* routine;
  void* const* arguments;            /* The address of each number, and each array. */
  void* replaced;                    /* The routine that the drop-in stands in front of, or null. */
  void* (*find)(const char* symbol); /* Returns another of the program's functions, or null. */
};

enum eigmg_answer {
  EIGMG_FORWARD, /* Nothing of the caller's has changed, and the replaced routine is to take the call. */
  EIGMG_ILLEGAL, /* `info` names an argument, which has yet to be reported. */
  EIGMG_NO_SOLVE,
  EIGMG_SOLVED, /* It may have failed, as `info` says. */
};

/* The solver's library exports one of these, under the name eigmg_entries. */
struct eigmg_entries {
  enum eigmg_answer (*answer)(const struct eigmg_call* call);
  void (*print_system)(void);
  int (*gpu_count)(void);
  int (*current_gpu)(void);
  bool (*select_gpu)(int ordinal);
};

/* Returns the place of a name in a signature, from 0, or -1. */
static inline int eigmg_place(const char* signature, const char* name) {
  const size_t length = strlen(name);
  for (int place = 0; *signature++ == ' '; ++place) {
    const size_t size = strcspn(signature, " ");
    if (size == length && memcmp(signature, name, length) == 0) return place;
    signature += size;
  }
  return -1;
}

/* Returns the least order that is worth taking: EIGMG_MIN_N, or else the one from which the backend is faster
 * than what it replaces. docs/dev/tuning.md has the measurements. It returns -1 if the variable is malformed.
 */
static inline int64_t eigmg_least_order(enum eigmg_dialect dialect, bool on_gpu) {
  const char* const text = getenv("EIGMG_MIN_N");
  if (text && *text) return text[strspn(text, "0123456789")] == '\0' ? atoll(text) : -1;
  if (on_gpu) return dialect == EIGMG_CUSOLVER ? 2048 : 1024;
  return dialect == EIGMG_LAPACK || dialect == EIGMG_SCALAPACK ? 4000 : INT64_MAX;
}

/* Calls a Fortran routine. One that takes fewer arguments ignores the rest. */
static inline void eigmg_call_fortran(void* routine, void* const a[EIGMG_MOST_ARGUMENTS]) {
#define EIGMG_TEN_TYPES void*, void*, void*, void*, void*, void*, void*, void*, void*, void*
#define EIGMG_TEN(p) (p)[0], (p)[1], (p)[2], (p)[3], (p)[4], (p)[5], (p)[6], (p)[7], (p)[8], (p)[9]
  ((void (*)(EIGMG_TEN_TYPES, EIGMG_TEN_TYPES, EIGMG_TEN_TYPES, EIGMG_TEN_TYPES))routine)(
      EIGMG_TEN(a), EIGMG_TEN(a + 10), EIGMG_TEN(a + 20), EIGMG_TEN(a + 30));
}

#ifdef __cplusplus
}
#endif
