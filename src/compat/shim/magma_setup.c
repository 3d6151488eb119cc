/* libeigmg_magma: the set-up and allocation calls. Where MAGMA itself is loaded too, it gets them, so that
 * the rest of it keeps working. It is compiled once for each width of magma_int_t. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "compat/shim/shim.h"
#include "eig/magma/magma_v2.h"

/* A queue never holds any work. */
struct magma_queue {
  char unused;
};

enum { ALIGNMENT = 64 };

static int gpu_count(void) { return open_solver() != NULL ? open_solver()->gpu_count() : 0; }

static magma_int_t allocate(void** array, size_t bytes) {
  if (posix_memalign(array, ALIGNMENT, bytes > 0 ? bytes : 1) == 0) return MAGMA_SUCCESS;
  *array = NULL;
  return MAGMA_ERR_HOST_ALLOC;
}

static magma_int_t release(void* array) {
  free(array);
  return MAGMA_SUCCESS;
}

magma_int_t magma_init(void) {
  LEAVE_TO_REPLACED(magma_init);
  return MAGMA_SUCCESS;
}

magma_int_t magma_finalize(void) {
  LEAVE_TO_REPLACED(magma_finalize);
  return MAGMA_SUCCESS;
}

void magma_print_environment(void) {
  LEAVE_TO_REPLACED(magma_print_environment);
  if (open_solver() != NULL) open_solver()->print_system();
}

const char* magma_strerror(magma_int_t error) {
  LEAVE_TO_REPLACED(magma_strerror, error);
  if (error == MAGMA_SUCCESS) return "success";
  if (error > 0) return "no convergence, or B is not positive definite";
  if (error > MAGMA_ERR) return "an illegal argument";
  if (error == MAGMA_ERR_ILLEGAL_VALUE) return "an illegal option or number of GPUs";
  if (error == MAGMA_ERR_HOST_ALLOC) return "not enough memory on the host";
  if (error == MAGMA_ERR_DEVICE_ALLOC) return "not enough memory on the device";
  if (error == MAGMA_ERR_NAN) return "the matrix holds a NaN or an infinity";
  return "another failure; see standard error";
}

real_Double_t magma_wtime(void) {
  LEAVE_TO_REPLACED(magma_wtime);
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

magma_int_t magma_num_gpus(void) {
  LEAVE_TO_REPLACED(magma_num_gpus);
  const char* const text = getenv("MAGMA_NUM_GPUS");
  const long wanted = text != NULL ? strtol(text, NULL, 10) : 1;
  if (wanted <= 1 || gpu_count() == 0) return 1;
  return wanted < gpu_count() ? (magma_int_t)wanted : gpu_count();
}

magma_int_t magma_get_parallel_numthreads(void) {
  LEAVE_TO_REPLACED(magma_get_parallel_numthreads);
  return (magma_int_t)sysconf(_SC_NPROCESSORS_ONLN);
}

void magma_getdevices(magma_device_t* devices, magma_int_t size, magma_int_t* count) {
  LEAVE_TO_REPLACED(magma_getdevices, devices, size, count);
  *count = gpu_count() < size ? gpu_count() : size;
  for (magma_int_t i = 0; i < *count; ++i) devices[i] = i;
}

void magma_getdevice(magma_device_t* device) {
  LEAVE_TO_REPLACED(magma_getdevice, device);
  *device = open_solver() != NULL ? open_solver()->current_gpu() : 0;
}

/* With no GPU, device 0 stands for the CPU. */
void magma_setdevice(magma_device_t device) {
  LEAVE_TO_REPLACED(magma_setdevice, device);
  if (gpu_count() > 0 ? open_solver()->select_gpu((int)device) : device == 0) return;
  fprintf(stderr, "eigmg: magma_setdevice failed: GPU %d cannot be used, and this machine has %d\n",
          (int)device, gpu_count());
}

void magma_queue_create_internal(magma_device_t device, magma_queue_t* queue, const char* function,
                                 const char* file, int line) {
  LEAVE_TO_REPLACED(magma_queue_create_internal, device, queue, function, file, line);
  static struct magma_queue empty;
  magma_setdevice(device);
  *queue = &empty;
}

void magma_queue_sync_internal(magma_queue_t queue, const char* function, const char* file, int line) {
  LEAVE_TO_REPLACED(magma_queue_sync_internal, queue, function, file, line);
}

void magma_queue_destroy_internal(magma_queue_t queue, const char* function, const char* file, int line) {
  LEAVE_TO_REPLACED(magma_queue_destroy_internal, queue, function, file, line);
}

real_Double_t magma_sync_wtime(magma_queue_t queue) {
  LEAVE_TO_REPLACED(magma_sync_wtime, queue);
  return magma_wtime();
}

magma_int_t magma_malloc_cpu(void** array, size_t bytes) {
  LEAVE_TO_REPLACED(magma_malloc_cpu, array, bytes);
  return allocate(array, bytes);
}

magma_int_t magma_malloc_pinned(void** array, size_t bytes) {
  LEAVE_TO_REPLACED(magma_malloc_pinned, array, bytes);
  return allocate(array, bytes);
}

magma_int_t magma_free_cpu(void* array) {
  LEAVE_TO_REPLACED(magma_free_cpu, array);
  return release(array);
}

magma_int_t magma_free_pinned_internal(void* array, const char* function, const char* file, int line) {
  LEAVE_TO_REPLACED(magma_free_pinned_internal, array, function, file, line);
  return release(array);
}

/* The set-up calls of MAGMA's Fortran modules. */
#pragma GCC visibility push(default)
void magmaf_init_(void) { magma_init(); }
void magmaf_finalize_(void) { magma_finalize(); }
magma_int_t magmaf_num_gpus_(void) { return magma_num_gpus(); }
void magmaf_getdevice_(magma_device_t* device) { magma_getdevice(device); }
void magmaf_setdevice_(const magma_device_t* device) { magma_setdevice(*device); }
void magmaf_wtime_(double* time) { *time = magma_wtime(); }
#pragma GCC visibility pop
