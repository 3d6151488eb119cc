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
  Vector<std::byte> blas_workspace;
};

// Throws an error that gives CUDA's own name for the status.
void check(cudaError_t status, const char* call);
void check(cublasStatus_t status, const char* call);

// Returns the calling thread's CUDA context, or null if it has none. It makes none.
void* current_context() noexcept;

// Gives the calling thread back, at the end, the context that it had or lacked. cudaSetDevice cannot do that:
// on a thread that has not used CUDA it makes a context on GPU 0, which takes half a gigabyte there.
class KeptContext {
 public:
  KeptContext() noexcept : context_(current_context()) {}
  KeptContext(const KeptContext&) = delete;
  KeptContext& operator=(const KeptContext&) = delete;
  ~KeptContext() { restore(); }

  void restore() const noexcept;

 private:
  void* context_;
};

// Makes a device current until the end of the scope.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal) noexcept : status_(cudaSetDevice(ordinal)) {}

  [[nodiscard]] cudaError_t status() const { return status_; }

 private:
  KeptContext before_;
  cudaError_t status_;
};

// Returns the compute capability that the current card's kernels were compiled for, as 10 major + minor. It
// refuses a card that this build has no code for.
int compiled_architecture();

}  // namespace eig::impl
