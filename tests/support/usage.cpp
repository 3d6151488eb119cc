#include <dlfcn.h>
#include <sys/resource.h>

#include <fstream>
#include <map>
#include <mutex>

#include "core/error.hpp"
#include "support/runner.hpp"
#ifdef EIGMG_WITH_CUDA
#include "device/cuda/gpu.hpp"
#endif

namespace {

struct Ledger {
  std::mutex mutex;
  std::map<void*, std::int64_t> sizes;
  std::int64_t bytes = 0, peak = 0;
};

// The ledger is never destroyed, since memory may be freed as the process ends.
Ledger& ledger() {
  static auto* const one = new Ledger;
  return *one;
}

// getrusage() may remember a peak from before the latest reset.
std::int64_t peak_host_kib() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stoll(line.substr(line.find(':') + 1));
  }
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return used.ru_maxrss;
}

}  // namespace

#ifdef EIGMG_WITH_CUDA
// A program's definitions come before those of the CUDA runtime, for libeigmg too.
extern "C" [[gnu::visibility("default")]] cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  static const auto real =
      reinterpret_cast<cudaError_t (*)(void**, std::size_t)>(dlsym(RTLD_NEXT, "cudaMalloc"));
  const cudaError_t status = real(memory, bytes);
  if (status != cudaSuccess) return status;
  Ledger& all = ledger();
  const std::lock_guard lock(all.mutex);
  all.bytes += all.sizes[*memory] = static_cast<std::int64_t>(bytes);
  all.peak = std::max(all.peak, all.bytes);
  return status;
}

extern "C" [[gnu::visibility("default")]] cudaError_t cudaFree(void* memory) {
  static const auto real = reinterpret_cast<cudaError_t (*)(void*)>(dlsym(RTLD_NEXT, "cudaFree"));
  {
    Ledger& all = ledger();
    const std::lock_guard lock(all.mutex);
    if (const auto entry = all.sizes.extract(memory)) all.bytes -= entry.mapped();
  }
  return real(memory);
}

bool eig::test::gpu_is_lost() { return cudaDeviceSynchronize() != cudaSuccess; }

// The processes of an MPI job do this at once, so the memory may be gone by the time that it is asked for.
void eig::test::leave_free_on_gpu(std::int64_t bytes) {
  const auto surplus = [bytes] {
    std::size_t free = 0, total = 0;
    impl::check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return static_cast<std::int64_t>(free) - bytes;
  };
  for (std::int64_t wanted = surplus(); wanted > 0; wanted = surplus()) {
    void* taken = nullptr;
    if (cudaMalloc(&taken, static_cast<std::size_t>(wanted)) == cudaSuccess) continue;
    const cudaError_t status = cudaGetLastError();
    if (surplus() >= wanted) impl::check(status, "cudaMalloc");
  }
}
#else
bool eig::test::gpu_is_lost() { return false; }
void eig::test::leave_free_on_gpu(std::int64_t /*bytes*/) {}
#endif

eig::test::Usage eig::test::usage() {
  const std::lock_guard lock(ledger().mutex);
  return {peak_host_kib() * 1024, ledger().peak, ledger().bytes};
}

void eig::test::reset_peaks() {
  std::ofstream("/proc/self/clear_refs") << 5;
  const std::lock_guard lock(ledger().mutex);
  ledger().peak = ledger().bytes;
}
