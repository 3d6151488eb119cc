// What the test programs' main() does around each case.
#pragma once

#include <cstdint>

namespace eig::test {

// Runs the cases after this one in a new process. A case that spoils its process on purpose calls this.
void restart_after_this_case();

// This process's memory. Device bytes are those from cudaMalloc, so cuBLAS's and NCCL's own are left out.
struct Usage {
  std::int64_t peak_host_bytes, peak_device_bytes, device_bytes;
};
Usage usage();
void reset_peaks();

// Returns whether a fault has ended the CUDA context. Nothing short of a new process brings one back.
bool gpu_is_lost();

// Takes the rest of the first card's memory until the process ends.
void leave_free_on_gpu(std::int64_t bytes);

}  // namespace eig::test
