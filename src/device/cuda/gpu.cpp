#include "device/cuda/gpu.hpp"

namespace eig::impl {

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
