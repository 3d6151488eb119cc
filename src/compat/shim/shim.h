/* What every drop-in does: it decides who takes a call, opens the solver, and keeps the log. */
#pragma once

#include <stdarg.h>
#include <stdatomic.h>

#include "compat/entry.h"
#include "compat/shim/replaced.h"

/* One exported routine. */
struct site {
  struct eigmg_routine routine;
  struct replaced replaced;
  _Atomic long taken, forwarded;
  struct site* next; /* The routines that have been called form a list. */
  atomic_flag is_listed;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these are initializers. */
#define SITE(symbol, name, type, Int, dialect, signature) \
  static struct site site = {.routine = {name, signature, type, sizeof(Int), dialect}, .replaced = {symbol}}
/* NOLINTEND(bugprone-macro-parentheses) */

/* These keep a part of a signature for the complex routines alone. */
#define REAL(...)
#define COMPLEX(...) __VA_ARGS__

/* Each drop-in defines the name of its library, and the file of its solver. */
extern const char library_name[], solver_file[];

/* Returns the solver's entries. If it cannot be opened, this says why once and returns null. */
const struct eigmg_entries* open_solver(void);

/* Returns whether a problem may be worth taking, as far as can be told without the solver. */
bool seems_large(enum eigmg_dialect dialect, int64_t n);

/* Returns the argument with this name, or null if the routine has none. */
void* argument(const struct site* site, void* const* arguments, const char* name);
int64_t integer_argument(const struct site* site, void* const* arguments, const char* name);

/* Reads a Fortran routine's arguments, and puts the lengths of its letters after them. */
void read_arguments(const struct site* site, void* first, va_list rest,
                    void* arguments[EIGMG_MOST_ARGUMENTS]);

/* Counts a call for the lines that EIGMG_LOG prints at exit. */
void count_call(struct site* site, void* const* arguments, enum eigmg_answer answer);

/* Has the solver answer if the call is `wanted` or nothing else can take it, and counts the call. On
 * EIGMG_FORWARD the replaced routine exists. */
enum eigmg_answer route(struct site* site, void* const* arguments, bool wanted);

/* Does the same for a call whose matrix is in one piece. */
enum eigmg_answer route_whole(struct site* site, void* const* arguments);

/* Defines a Fortran routine, which calls body(site, arguments). All its arguments are addresses, so a
 * variadic function receives them as any other does. */
#define FORTRAN_ROUTINE(symbol, name, type, Int, dialect, signature, body) \
  __attribute__((visibility("default"))) void symbol(void* first, ...) {   \
    SITE(#symbol, name, type, Int, dialect, signature);                    \
    void* arguments[EIGMG_MOST_ARGUMENTS];                                 \
    va_list rest;                                                          \
    va_start(rest, first);                                                 \
    read_arguments(&site, first, rest, arguments);                         \
    va_end(rest);                                                          \
    body(&site, arguments);                                                \
  }
