#include "host/blas_buffers.hpp"

#include <cblas.h>

#include <atomic>
#include <cstdlib>
#include <vector>

#include "host/core_lock.hpp"
#include "host/memory_limits.hpp"

// Whether OpenBLAS's threads are running. A build without threads has no such variable.
extern "C" [[gnu::weak]] int blas_server_avail;

namespace eig::impl {

namespace {

// A buffer is a few pages larger than its nominal size.
constexpr Index kSlack = Index{4} << 20;

// How many threads OpenBLAS had when the caller's buffer was mapped. A later thread would take that buffer.
std::atomic<int> mapped_for = 0;

// OpenBLAS waits for its threads at exit, and one that cannot map its buffer never ends.
void abandon_starved_threads() {
  const bool may_starve =
      mapped_for < openblas_get_num_threads() && mappable_bytes() <= unmapped_blas_bytes();
  if (may_starve && &blas_server_avail != nullptr) blas_server_avail = 0;
}

// As a destructor, that would come after the destructor of an OpenBLAS that is linked statically.
[[gnu::constructor]] void abandon_at_exit() { std::atexit(abandon_starved_threads); }

// After a fork, the next threaded call starts the threads again.
bool threads_are_stopped() { return &blas_server_avail != nullptr && blas_server_avail == 0; }

}  // namespace

void await_blas_threads() {
  const int threads = openblas_get_num_threads();
  if (mapped_for >= threads || threads_are_stopped() ||
      mappable_bytes() <= (threads - 1) * kBlasBufferBytes + kSlack)
    return;
  // A sum of long vectors runs on the threads, and needs no buffer of its own.
  constexpr int kLength = 1 << 14;
  const std::vector<float> x(kLength);
  std::vector<float> y(kLength);
  const auto lock = lock_cores();
  cblas_saxpy(kLength, 1, x.data(), 1, y.data(), 1);
}

Index unmapped_blas_bytes() {
  const int threads = openblas_get_num_threads();
  const Index stacks = (threads - 1) * thread_stack_bytes();
  const bool are_stopped = threads_are_stopped();
  // A thread that is starved of its buffer leaves less than one free, and which threads are cannot be told.
  if (mapped_for < threads && mappable_bytes() < kBlasBufferBytes)
    return threads * kBlasBufferBytes + (are_stopped ? stacks : 0);
  // A thread that has only just started, or that could not map one, has no buffer yet.
  const Index at_most = (mapped_bytes().data - (are_stopped ? 0 : stacks)) / kBlasBufferBytes;
  const Index buffers = mapped_for >= threads ? 0 : greater(threads - at_most, 1);
  return buffers * kBlasBufferBytes + (are_stopped ? stacks : 0);
}

void map_blas_buffer() {
  const int threads = openblas_get_num_threads();
  if (mapped_for >= threads) return;
  const auto lock = lock_cores();
  // A small product may do without the buffer, but a triangular solve never does.
  const double a = 1;
  double b = 1;
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 1, 1, 1, &a, 1, &b, 1);
  mapped_for = threads;
}

}  // namespace eig::impl
