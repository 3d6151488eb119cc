// libeigmg_magma: the set-up and allocation calls. Where MAGMA itself is loaded too, it gets them, so that
// the rest of it keeps working. Compiled once for each width of magma_int_t.
#ifdef EIGMG_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "compat/replaced.hpp"
#include "eig/eig.hpp"
#include "eig/magma/magma_v2.h"

// A queue never holds any work.
struct magma_queue {};

namespace {

constexpr std::size_t kAlignment = 64;

#ifdef EIGMG_WITH_CUDA
// A failure is read back, so that the program does not take it for its own.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

int gpu_count() {
  int count = 0;
  return succeeded(cudaGetDeviceCount(&count)) ? count : 0;
}

int current_gpu() {
  int device = 0;
  return succeeded(cudaGetDevice(&device)) ? device : 0;
}

bool select_gpu(int device) { return succeeded(cudaSetDevice(device)); }
#else
int gpu_count() { return 0; }
int current_gpu() { return 0; }
bool select_gpu(int /*device*/) { return false; }
#endif

magma_int_t allocate(void** array, std::size_t bytes) {
  if (posix_memalign(array, kAlignment, std::max(bytes, kAlignment)) == 0) return MAGMA_SUCCESS;
  *array = nullptr;
  return MAGMA_ERR_HOST_ALLOC;
}

magma_int_t release(void* array) {
  std::free(array);
  return MAGMA_SUCCESS;
}

}  // namespace

magma_int_t magma_init() {
  EIG_LEAVE_TO_REPLACED(magma_init);
  return MAGMA_SUCCESS;
}

magma_int_t magma_finalize() {
  EIG_LEAVE_TO_REPLACED(magma_finalize);
  return MAGMA_SUCCESS;
}

void magma_print_environment() {
  EIG_LEAVE_TO_REPLACED(magma_print_environment);
  try {
    std::fputs(eig::describe_system().c_str(), stdout);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "eigmg: magma_print_environment failed: %s\n", error.what());
  }
}

const char* magma_strerror(magma_int_t error) {
  EIG_LEAVE_TO_REPLACED(magma_strerror, error);
  if (error == MAGMA_SUCCESS) return "success";
  if (error > 0) return "no convergence, or B is not positive definite";
  if (error > MAGMA_ERR) return "an illegal argument";
  if (error == MAGMA_ERR_ILLEGAL_VALUE) return "an illegal option or number of GPUs";
  if (error == MAGMA_ERR_HOST_ALLOC) return "not enough memory on the host";
  if (error == MAGMA_ERR_DEVICE_ALLOC) return "not enough memory on the device";
  if (error == MAGMA_ERR_NAN) return "the matrix holds a NaN or an infinity";
  return "another failure; see standard error";
}

real_Double_t magma_wtime() {
  EIG_LEAVE_TO_REPLACED(magma_wtime);
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

magma_int_t magma_num_gpus() {
  EIG_LEAVE_TO_REPLACED(magma_num_gpus);
  const char* const wanted = std::getenv("MAGMA_NUM_GPUS");
  if (wanted == nullptr) return 1;
  return static_cast<magma_int_t>(
      std::clamp<long>(std::strtol(wanted, nullptr, 10), 1, std::max(gpu_count(), 1)));
}

magma_int_t magma_get_parallel_numthreads() {
  EIG_LEAVE_TO_REPLACED(magma_get_parallel_numthreads);
  return static_cast<magma_int_t>(std::max(std::thread::hardware_concurrency(), 1U));
}

void magma_getdevices(magma_device_t* devices, magma_int_t size, magma_int_t* count) {
  EIG_LEAVE_TO_REPLACED(magma_getdevices, devices, size, count);
  *count = std::min<magma_int_t>(gpu_count(), size);
  for (magma_int_t i = 0; i < *count; ++i) devices[i] = i;
}

void magma_getdevice(magma_device_t* device) { *device = current_gpu(); }

// With no GPU, device 0 stands for the CPU.
void magma_setdevice(magma_device_t device) {
  if (select_gpu(static_cast<int>(device)) || (device == 0 && gpu_count() == 0)) return;
  std::fprintf(stderr, "eigmg: magma_setdevice failed: GPU %d cannot be used, and this machine has %d\n",
               static_cast<int>(device), gpu_count());
}

void magma_queue_create_internal(magma_device_t device, magma_queue_t* queue, const char* function,
                                 const char* file, int line) {
  EIG_LEAVE_TO_REPLACED(magma_queue_create_internal, device, queue, function, file, line);
  static magma_queue empty;
  magma_setdevice(device);
  *queue = &empty;
}

void magma_queue_sync_internal(magma_queue_t queue, const char* function, const char* file, int line) {
  EIG_LEAVE_TO_REPLACED(magma_queue_sync_internal, queue, function, file, line);
}

void magma_queue_destroy_internal(magma_queue_t queue, const char* function, const char* file, int line) {
  EIG_LEAVE_TO_REPLACED(magma_queue_destroy_internal, queue, function, file, line);
}

real_Double_t magma_sync_wtime(magma_queue_t queue) {
  EIG_LEAVE_TO_REPLACED(magma_sync_wtime, queue);
  return magma_wtime();
}

magma_int_t magma_malloc_cpu(void** array, size_t bytes) {
  EIG_LEAVE_TO_REPLACED(magma_malloc_cpu, array, bytes);
  return allocate(array, bytes);
}

magma_int_t magma_malloc_pinned(void** array, size_t bytes) {
  EIG_LEAVE_TO_REPLACED(magma_malloc_pinned, array, bytes);
  return allocate(array, bytes);
}

magma_int_t magma_free_cpu(void* array) {
  EIG_LEAVE_TO_REPLACED(magma_free_cpu, array);
  return release(array);
}

magma_int_t magma_free_pinned_internal(void* array, const char* function, const char* file, int line) {
  EIG_LEAVE_TO_REPLACED(magma_free_pinned_internal, array, function, file, line);
  return release(array);
}
