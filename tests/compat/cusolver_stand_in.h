/* In place of cuSOLVER, and of a card on which the solver cannot start. Its memory is the host's. */
#pragma once

#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <stdbool.h>

/* A routine that has had enough workspace sets `info` to HANDED_ON. Queries refuse orders above LARGEST. */
enum { HANDED_ON = 77, LARGEST = 40000 };

struct stand_in {
  size_t free_bytes, total_bytes;
  bool is_captured;
  int allocations, live_allocations;
  double last_sum; /* Of the last call's numbers, each with another weight. */
};
extern struct stand_in stand_in;

static inline size_t device_entries(int64_t n) { return (size_t)(4 * n * n); }
static inline size_t host_bytes_for(int64_t n) { return (size_t)(100 * n); }
