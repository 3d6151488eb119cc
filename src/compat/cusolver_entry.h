/* What libeigmg_cusolver gives the solver beside a problem. A signature names it `cusolver`. */
#pragma once

#include "compat/entry.h"

struct eigmg_workspace {
  void *device, *host;
  size_t device_bytes, host_bytes;
};

/* The solver's answer is EIGMG_NO_SOLVE if a query may report a token size, or if the solver has itself
 * called cuSOLVER. Unless the answer is EIGMG_FORWARD, the caller gets `status`. */
struct eigmg_cusolver_call {
  bool is_query;
  void* stream;
  struct eigmg_workspace work; /* The caller's. */
  int* info;                   /* It lies on the device. */
  int status;

  /* Gets the sizes that cuSOLVER needs. Returns false if it refuses the problem or cannot count them. */
  bool (*measure)(void* const* arguments, struct eigmg_workspace* needed);
  /* Calls cuSOLVER with another workspace, and returns its status. */
  int (*forward)(void* const* arguments, const struct eigmg_workspace* work, int* info);
};
