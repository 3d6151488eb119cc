#include "cusolver_stand_in.h"

#include <stdlib.h>
#include <string.h>

struct stand_in stand_in;

cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
cudaError_t cudaSetDevice(int device) { return cudaErrorMemoryAllocation; }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = stand_in.free_bytes, *total = stand_in.total_bytes;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus* status) {
  *status =
      stream != NULL && stand_in.is_captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (bytes > stand_in.free_bytes) return cudaErrorMemoryAllocation;
  ++stand_in.allocations, ++stand_in.live_allocations;
  *memory = malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  --stand_in.live_allocations;
  free(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  memcpy(to, from, bytes);
  return cudaSuccess;
}

cusolverStatus_t cusolverDnGetStream(cusolverDnHandle_t handle, cudaStream_t* stream) {
  *stream = (cudaStream_t)handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                             cudaDataType a_type, const void* a, int64_t lda,
                                             cudaDataType w_type, const void* w, cudaDataType compute_type,
                                             size_t* device_bytes, size_t* host_bytes) {
  if (n > LARGEST || lda < n || w_type != a_type) return CUSOLVER_STATUS_INVALID_VALUE;
  *device_bytes = device_entries(n) * sizeof(double), *host_bytes = host_bytes_for(n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                  cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                  cudaDataType a_type, void* a, int64_t lda, cudaDataType w_type, void* w,
                                  cudaDataType compute_type, void* device, size_t device_bytes, void* host,
                                  size_t host_bytes, int* info) {
  if (lda < n || device_bytes < device_entries(n) * sizeof(double) || host_bytes < host_bytes_for(n))
    return CUSOLVER_STATUS_INVALID_VALUE;
  memset(device, 0, device_bytes), memset(host, 0, host_bytes);
  *info = HANDED_ON;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnZhegvdx_bufferSize(cusolverDnHandle_t handle, cusolverEigType_t itype,
                                              cusolverEigMode_t jobz, cusolverEigRange_t range,
                                              cublasFillMode_t uplo, int n, const cuDoubleComplex* a, int lda,
                                              const cuDoubleComplex* b, int ldb, double vl, double vu, int il,
                                              int iu, int* m, const double* w, int* lwork) {
  *lwork = (int)(unsigned)device_entries(n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnZhegvdx(cusolverDnHandle_t handle, cusolverEigType_t itype, cusolverEigMode_t jobz,
                                   cusolverEigRange_t range, cublasFillMode_t uplo, int n, cuDoubleComplex* a,
                                   int lda, cuDoubleComplex* b, int ldb, double vl, double vu, int il, int iu,
                                   int* m, double* w, cuDoubleComplex* work, int lwork, int* info) {
  if ((size_t)lwork < device_entries(n)) return CUSOLVER_STATUS_INVALID_VALUE;
  memset(work, 0, (size_t)lwork * sizeof *work);
  stand_in.last_sum = 0;
  const double numbers[] = {itype, jobz, range, uplo, n, a->x, lda, b->x, ldb, vl, vu, il, iu, *m, *w};
  for (size_t k = 0; k < sizeof numbers / sizeof *numbers; ++k)
    stand_in.last_sum += (double)(k + 1) * numbers[k];
  *info = HANDED_ON;
  return CUSOLVER_STATUS_SUCCESS;
}
