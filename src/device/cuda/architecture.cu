#include "device/cuda/gpu.hpp"

namespace eig::impl {

namespace {
__global__ void empty_kernel() {}
}  // namespace

int compiled_architecture() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, empty_kernel), "loading the kernels");
  return attributes.ptxVersion;
}

}  // namespace eig::impl
