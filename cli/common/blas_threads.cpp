#include "common/blas_threads.hpp"

#include <alloca.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string_view>

#include "host/blas_buffers.hpp"
#include "host/memory_limits.hpp"

namespace eig::program {

namespace {

constexpr Index kBlasInRoom = 8;
// OpenBLAS takes the first of these that is positive.
constexpr std::array<std::string_view, 3> kVariables{
    "OPENBLAS_NUM_THREADS=", "GOTO_NUM_THREADS=", "OMP_NUM_THREADS="};

Index wanted_threads(std::span<char*> environment) {
  cpu_set_t allowed;
  const Index cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  for (const std::string_view name : kVariables) {
    for (const std::string_view entry : environment) {
      Index count = 0;
      if (entry.starts_with(name)) std::from_chars(entry.begin() + name.size(), entry.end(), count);
      if (count > 0) return std::min(count, cores);
    }
  }
  return cores;
}

}  // namespace

void fit_blas_threads(int /*argc*/, char** argv, char** environment) {
  const Index affordable =
      1 + impl::mappable_bytes() / kBlasInRoom / (impl::kBlasBufferBytes + impl::thread_stack_bytes());
  std::size_t entries = 0;
  while (environment[entries] != nullptr) ++entries;
  if (wanted_threads({environment, entries}) <= affordable) return;

  const std::string_view name = kVariables.front();
  std::array<char, 64> setting{};
  std::to_chars(std::ranges::copy(name, setting.begin()).out, setting.end(), affordable);
  auto** const changed = static_cast<char**>(alloca((entries + 2) * sizeof(char*)));
  changed[0] = setting.data();
  std::remove_copy_if(environment, environment + entries + 1, changed + 1, [&](const char* entry) {
    return entry != nullptr && std::string_view(entry).starts_with(name);
  });
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the program's path as a number.
  execve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), argv, changed);
}

}  // namespace eig::program
