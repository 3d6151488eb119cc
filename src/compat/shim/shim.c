#include "compat/shim/shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* Up to this order, any routine can count its workspace in 32 bits. */
enum { LARGEST_COUNTABLE = 26000 };

static _Atomic(struct site*) called;

static bool logs(void) {
  const char* const wanted = getenv("EIGMG_LOG");
  return wanted != NULL && *wanted != '\0' && strcmp(wanted, "0") != 0;
}

static void forget_calls(void) {
  for (struct site* site = called; site != NULL; site = site->next) site->taken = site->forwarded = 0;
}

__attribute__((constructor)) static void greet(void) {
  pthread_atfork(NULL, NULL, forget_calls);
  if (logs())
    fprintf(stderr, "eigmg: %s %s is loaded in %s\n", library_name, EIGMG_VERSION,
            program_invocation_short_name);
}

__attribute__((destructor)) static void sum_up(void) {
  for (const struct site* site = logs() ? called : NULL; site != NULL; site = site->next) {
    if (site->taken + site->forwarded == 0) continue;
    fprintf(stderr, "eigmg: calls of %s: %ld taken, %ld forwarded\n", site->routine.name, site->taken,
            site->forwarded);
  }
}

const struct eigmg_entries* open_solver(void) {
  static _Atomic(const struct eigmg_entries*) entries;
  static atomic_bool has_failed;
  if (entries != NULL || has_failed) return entries;
  void* const library = dlopen(solver_file, RTLD_NOW | RTLD_LOCAL);
  if (library != NULL) entries = dlsym(library, "eigmg_entries");
  if (entries == NULL && !atomic_exchange(&has_failed, true))
    fprintf(stderr, "eigmg: %s cannot open its solver: %s\n", library_name, dlerror());
  return entries;
}

static bool may_have_gpu(void) {
#ifdef EIGMG_WITH_CUDA
  const char* const backend = getenv("EIGMG_BACKEND");
  if (backend != NULL && strcmp(backend, "cpu") == 0) return false;
  /* The second is the driver's device under Windows. */
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
#else
  return false;
#endif
}

bool seems_large(enum eigmg_dialect dialect, int64_t n) {
  if (n < 0) n = 0;
  /* Most calls are too small for any backend, and need no look at the machine. */
  if (n < eigmg_least_order(dialect, true)) return false;
  return n >= eigmg_least_order(dialect, may_have_gpu());
}

void* argument(const struct site* site, void* const* arguments, const char* name) {
  const int place = eigmg_place(site->routine.signature, name);
  return place >= 0 ? arguments[place] : NULL;
}

int64_t integer_argument(const struct site* site, void* const* arguments, const char* name) {
  const void* const number = argument(site, arguments, name);
  if (number == NULL) return 0;
  return site->routine.integer_bytes == sizeof(int64_t) ? *(const int64_t*)number : *(const int32_t*)number;
}

void read_arguments(const struct site* site, void* first, va_list rest,
                    void* arguments[EIGMG_MOST_ARGUMENTS]) {
  const int last = eigmg_place(site->routine.signature, "info");
  arguments[0] = first;
  for (int k = 1; k < EIGMG_MOST_ARGUMENTS; ++k) arguments[k] = k <= last ? va_arg(rest, void*) : (void*)1;
}

void count_call(struct site* site, void* const* arguments, enum eigmg_answer answer) {
  if (!atomic_flag_test_and_set(&site->is_listed)) {
    site->next = called;
    while (!atomic_compare_exchange_weak(&called, &site->next, site)) {
    }
  }
  if (answer == EIGMG_SOLVED) ++site->taken;
  if (answer == EIGMG_FORWARD && integer_argument(site, arguments, "lwork") != -1) ++site->forwarded;
}

enum eigmg_answer route(struct site* site, void* const* arguments, bool wanted) {
  const struct eigmg_call call = {&site->routine, arguments, find_replaced(&site->replaced), find_function};
  const struct eigmg_entries* const solver = wanted || call.replaced == NULL ? open_solver() : NULL;
  if (solver == NULL && call.replaced == NULL) {
    /* The loader would end a program that lacks a routine in the same way. */
    fprintf(stderr, "eigmg: no other library has %s either\n", site->replaced.symbol);
    exit(127);
  }
  const enum eigmg_answer answer = solver != NULL ? solver->answer(&call) : EIGMG_FORWARD;
  count_call(site, arguments, answer);
  return answer;
}

enum eigmg_answer route_whole(struct site* site, void* const* arguments) {
  const int64_t n = integer_argument(site, arguments, "n");
  return route(site, arguments, n > LARGEST_COUNTABLE || seems_large(site->routine.dialect, n));
}
