// What an operation's gpu() is given, and the status checks of CUDA code.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "device/device.hpp"

namespace eig::impl {

struct Gpu {
  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  const DeviceTraits* traits = nullptr;
};

// Throws an error that gives CUDA's own name for the status.
void check(cudaError_t status, const char* call);
void check(cublasStatus_t status, const char* call);

// Makes a device current, and the one before it current again at the end.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal) noexcept {
    if (cudaGetDevice(&before_) != cudaSuccess) before_ = ordinal;
    status_ = cudaSetDevice(ordinal);
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() { cudaSetDevice(before_); }

  [[nodiscard]] cudaError_t status() const { return status_; }

 private:
  int before_ = 0;
  cudaError_t status_;
};

// Returns the compute capability that the loaded kernels were compiled for, as 10 major + minor.
int compiled_architecture();

}  // namespace eig::impl
