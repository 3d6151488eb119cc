#include "device/cuda/gpu.hpp"

namespace eig::impl {

namespace {

__global__ void empty_kernel() {}

[[noreturn]] void refuse_card(cudaError_t status) {
  cudaGetLastError();
  int ordinal = 0;
  cudaDeviceProp card{};
  check(cudaGetDevice(&ordinal), "cudaGetDevice");
  check(cudaGetDeviceProperties(&card, ordinal), "cudaGetDeviceProperties");
  std::string built;
  for (const int each : {__CUDA_ARCH_LIST__})
    built += concatenate(built.empty() ? "" : ", ", each / 100, '.', each % 100 / 10);
  fail(ErrorCode::no_device, "GPU ", ordinal, " (", card.name, ") has compute capability ", card.major, '.',
       card.minor, ", and cannot run this build's kernels, which are for ", built, " (",
       cudaGetErrorName(status), "); build with CUDAARCHS=", card.major, card.minor);
}

}  // namespace

int compiled_architecture() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, empty_kernel);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion)
    refuse_card(status);
  check(status, "loading the kernels");
  return attributes.ptxVersion;
}

}  // namespace eig::impl
