#include "device/cuda/gpu.hpp"

#include <cuda.h>
#include <dlfcn.h>

namespace eig::impl {

namespace {

// The driver is not linked, so that the library starts where there is none. This then returns null.
template <class Function>
Function* from_driver(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

}  // namespace

void* current_context() noexcept {
  static auto* const get = from_driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  return get != nullptr && get(&context) == CUDA_SUCCESS ? context : nullptr;
}

void KeptContext::restore() const noexcept {
  static auto* const set = from_driver<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  if (set != nullptr && current_context() != context_) set(static_cast<CUcontext>(context_));
}

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // An error that is not sticky would otherwise be blamed on a later call.
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::device_memory : ErrorCode::device_fault,
       cudaGetErrorName(status), " (", cudaGetErrorString(status), ") from ", call);
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  // cuBLAS hides the cause when an earlier kernel faulted. Our runtime learns of it only by asking the
  // driver.
  if (const cudaError_t cause = cudaStreamQuery(cudaStreamPerThread); cause != cudaErrorNotReady)
    check(cause, call);
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::device_memory : ErrorCode::device_fault,
       cublasGetStatusName(status), " from ", call);
}

}  // namespace eig::impl
