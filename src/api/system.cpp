#include <cblas.h>

#include "device/cuda/cuda_device.hpp"
#include "dist/nccl.hpp"
#include "eig/eig.hpp"
#include "host/resources.hpp"

namespace eig {

std::string_view version() { return EIGMG_VERSION; }

int gpu_count() { return impl::count_gpus().count; }

std::string describe_system() {
  std::string text = impl::concatenate("eigmg ", version(), "\nBLAS: ", openblas_get_config(), ", with ",
                                       openblas_get_corename(), " kernels\n", impl::describe_nccl(), '\n');
  for (const std::string& line : impl::describe_cuda()) text += line + '\n';
  return text + impl::concatenate("Host: ", impl::usable_cores(), " cores, ",
                                  impl::format_bytes(impl::free_host_bytes()), " free\n");
}

}  // namespace eig
