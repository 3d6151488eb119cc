#include "device/cuda/cuda_device.hpp"

#include <bit>

#include "device/blas_environment.hpp"
#include "device/cuda/cuda_queue.hpp"
#include "host/resources.hpp"

namespace eig::impl {

namespace {

// Data-centre cards do FP64 at half the FP32 rate; the others at a thirty-second or less.
constexpr int kFastFp64Ratio = 4;

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "cudaDeviceGetAttribute");
  return value;
}

cudaDeviceProp properties(int ordinal) {
  cudaDeviceProp found{};
  check(cudaGetDeviceProperties(&found, ordinal), "cudaGetDeviceProperties");
  return found;
}

bool is_numa_node([[maybe_unused]] int ordinal) {
#if CUDART_VERSION >= 12020
  int config = cudaDeviceNumaConfigNone;
  // A driver before 12.2 does not know the question.
  if (cudaDeviceGetAttribute(&config, cudaDevAttrNumaConfig, ordinal) != cudaSuccess) cudaGetLastError();
  return config == cudaDeviceNumaConfigNumaNode;
#else
  return false;
#endif
}

// Emulation came with cuBLAS 13.1, which is part of CUDA 13.0 Update 2, and needs an Ampere card or a later
// one.
bool can_emulate_fp64(const cudaDeviceProp& card) {
  constexpr int kFirstVersion = 130100;
  int major = 0, minor = 0;
  cublasGetProperty(MAJOR_VERSION, &major);
  cublasGetProperty(MINOR_VERSION, &minor);
  return std::min(CUBLAS_VERSION, 10000 * major + 100 * minor) >= kFirstVersion && card.major >= 8;
}

DeviceTraits read_traits(int ordinal) {
  const cudaDeviceProp card = properties(ordinal);
  const bool fast_fp64 = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal) <= kFastFp64Ratio;
  return {.is_gpu = true,
          .ordinal = ordinal,
          .name = card.name,
          .multiprocessors = card.multiProcessorCount,
          .shared_bytes = static_cast<Index>(card.sharedMemPerBlockOptin),
          .fast_fp64 = fast_fp64,
          .fp64_tensor_cores = compiled_architecture() >= 80 && fast_fp64,
          .gains_from_3m = card.major == 9 && fast_fp64,
          .gains_from_large_tiles = card.major == 9 && fast_fp64,
          .can_emulate_fp64 = can_emulate_fp64(card),
          .is_integrated = card.integrated != 0,
          .is_numa_node = is_numa_node(ordinal)};
}

class CudaDevice final : public Device {
 public:
  CudaDevice(int rank, int ordinal) : Device(rank, read_traits(ordinal)) {
    for (std::size_t k = 0; k < kLaneTable.size(); ++k)
      queues_[k] = std::make_unique<CudaQueue>(*this, kLaneTable[k]);
  }

  ~CudaDevice() override {
    const CurrentDevice current(traits().ordinal);
    queues_ = {};
  }

  void bind() override {
    check(cudaSetDevice(traits().ordinal), "cudaSetDevice");
    Device::bind();
  }

  Memory allocate(Index bytes) override {
    const CurrentDevice current(traits().ordinal);
    void* memory = nullptr;
    if (ran_out(cudaMalloc(&memory, static_cast<std::size_t>(greater(bytes, 1))), "cudaMalloc")) {
      fail_for_memory(ErrorCode::device_memory, concatenate("on GPU ", traits().ordinal), bytes,
                      free_bytes());
    }
    return own(memory, cudaFree);
  }

  Memory allocate_pinned(Index bytes) override {
    const CurrentDevice current(traits().ordinal);
    void* memory = nullptr;
    const auto size = static_cast<std::size_t>(greater(bytes, 1));
    if (ran_out(cudaHostAlloc(&memory, size, cudaHostAllocPortable), "cudaHostAlloc")) {
      fail_for_memory(ErrorCode::host_memory, "to pin on the host", bytes, free_host_bytes());
    }
    return own(memory, cudaFreeHost);
  }

  Memory pin(Memory memory, Index bytes) override {
    const CurrentDevice current(traits().ordinal);
    const auto size = static_cast<std::size_t>(bytes);
    if (ran_out(cudaHostRegister(memory.get(), size, cudaHostRegisterPortable), "cudaHostRegister")) {
      fail_for_memory(ErrorCode::host_memory, "to pin on the host", bytes, free_host_bytes());
    }
    const auto release = [free = memory.get_deleter(), ordinal = traits().ordinal](std::byte* p) {
      const CurrentDevice owner(ordinal);
      cudaHostUnregister(p);
      free(p);
    };
    return {memory.release(), release};
  }

  [[nodiscard]] Index free_bytes() const override {
    const CurrentDevice current(traits().ordinal);
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return static_cast<Index>(free);
  }

 private:
  static bool ran_out(cudaError_t status, const char* call) {
    if (status != cudaErrorMemoryAllocation) check(status, call);
    if (status != cudaSuccess) cudaGetLastError();
    return status != cudaSuccess;
  }

  Memory own(void* memory, cudaError_t (*release)(void*)) const {
    return {static_cast<std::byte*>(memory), [release, ordinal = traits().ordinal](std::byte* p) {
              const CurrentDevice current(ordinal);
              release(p);
            }};
  }
};

std::string cuda_version(int number) { return concatenate(number / 1000, '.', number % 1000 / 10); }

}  // namespace

GpuCensus count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return {count, count > 0 ? "" : "CUDA sees no GPU"};
  cudaGetLastError();
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return {0, "no NVIDIA driver is loaded"};
  if (status == cudaErrorInsufficientDriver) {
    return {0, concatenate("the NVIDIA driver is too old: it supports CUDA ", cuda_version(driver),
                           ", and this build needs ", CUDART_VERSION / 1000, ".0 or later")};
  }
  return {0, concatenate(cudaGetErrorName(status), ": ", cudaGetErrorString(status))};
}

std::unique_ptr<Device> make_cuda_device(int rank, int ordinal) {
  const CurrentDevice current(ordinal);
  check(current.status(), "cudaSetDevice");
  return std::make_unique<CudaDevice>(rank, ordinal);
}

std::array<std::byte, 16> identify_gpu(int ordinal) {
  return std::bit_cast<std::array<std::byte, 16>>(properties(ordinal).uuid);
}

void await_caller_array(const void* array, int ordinal, void* stream) {
  const int count = count_gpus().count;
  if (ordinal < 0 || ordinal >= count) {
    fail(ErrorCode::invalid_argument, "an array is said to be on GPU ", ordinal, ", but there are ", count);
  }
  const CurrentDevice current(ordinal);
  check(current.status(), "cudaSetDevice");
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, array), "cudaPointerGetAttributes");
  if (found.type != cudaMemoryTypeManaged &&
      (found.type != cudaMemoryTypeDevice || found.device != ordinal)) {
    fail(ErrorCode::invalid_argument, "an array is said to be on GPU ", ordinal,
         ", but is not memory of that GPU");
  }
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "the caller's stream");
}

std::vector<std::string> describe_cuda() {
  int runtime = CUDART_VERSION, driver = 0, major = 0, minor = 0, patch = 0;
  cudaRuntimeGetVersion(&runtime);
  cudaDriverGetVersion(&driver);
  cublasGetProperty(MAJOR_VERSION, &major);
  cublasGetProperty(MINOR_VERSION, &minor);
  cublasGetProperty(PATCH_LEVEL, &patch);
  std::vector<std::string> lines{concatenate("CUDA: runtime ", cuda_version(runtime), ", driver ",
                                             driver > 0 ? cuda_version(driver) : "none"),
                                 concatenate("cuBLAS: ", major, '.', minor, '.', patch)};
  for (const std::string& setting : describe_blas_environment())
    lines.push_back("cuBLAS's environment: " + setting);
  const GpuCensus gpus = count_gpus();
  if (gpus.count == 0) lines.push_back("GPUs: none (" + gpus.why_none + ")");
  for (int ordinal = 0; ordinal < gpus.count; ++ordinal) {
    const cudaDeviceProp card = properties(ordinal);
    lines.push_back(concatenate("GPU ", ordinal, ": ", card.name, ", compute capability ", card.major, '.',
                                card.minor, ", ", format_bytes(static_cast<Index>(card.totalGlobalMem))));
  }
  return lines;
}

}  // namespace eig::impl
