#include "device/cuda/cuda_queue.hpp"

#include "core/backoff.hpp"
#include "device/blas_environment.hpp"
#include "device/cuda/cuda_device.hpp"

namespace eig::impl {

namespace {

// cudaMemcpy2D refuses a larger pitch.
constexpr Index kLargestPitch = (Index{1} << 31) - 1;
// Above this, a copy from pageable memory may hold the host until the stream has drained.
constexpr std::size_t kLargestStagedUpload = std::size_t{64} << 10;
constexpr std::chrono::milliseconds kQueueSpinTime{20};

std::size_t size(Index bytes) { return static_cast<std::size_t>(bytes); }

// Returns the GPU whose memory this is, or -1 for any other memory.
int gpu_of(const void* memory) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, memory), "cudaPointerGetAttributes");
  return found.type == cudaMemoryTypeDevice ? found.device : -1;
}

// Calls run(from, to, bytes) for each stretch that is contiguous on both sides, or else pitched() once.
template <class Run, class Pitched>
void copy_by_shape(Matrix<std::byte> from, Matrix<std::byte> to, Run run, Pitched pitched) {
  if (from.columns == 1 || (from.ld == from.rows && to.ld == to.rows)) {
    run(from.data, to.data, size(from.rows * from.columns));
  } else if (greater(from.ld, to.ld) > kLargestPitch) {
    for (Index j = 0; j < from.columns; ++j) run(from.at(0, j), to.at(0, j), size(from.rows));
  } else {
    pitched();
  }
}

}  // namespace

void copy_between_gpus(const Gpu& gpu, Matrix<std::byte> from, int from_ordinal, Matrix<std::byte> to,
                       int to_ordinal) {
  const auto run = [&](const void* source, void* target, std::size_t bytes) {
    check(cudaMemcpyPeerAsync(target, to_ordinal, source, from_ordinal, bytes, gpu.stream),
          "cudaMemcpyPeerAsync");
  };
  copy_by_shape(from, to, run, [&] {
    cudaMemcpy3DPeerParms copy{};
    copy.srcPtr = {from.data, size(from.ld), size(from.rows), size(from.columns)};
    copy.dstPtr = {to.data, size(to.ld), size(to.rows), size(to.columns)};
    copy.srcDevice = from_ordinal;
    copy.dstDevice = to_ordinal;
    copy.extent = {size(from.rows), size(from.columns), 1};
    check(cudaMemcpy3DPeerAsync(&copy, gpu.stream), "cudaMemcpy3DPeerAsync");
  });
}

// The cuBLAS handle is made at once, because allocating is not safe while a collective is in flight. A
// workspace of the handle's own keeps its results repeatable.
CudaQueue::CudaQueue(Device& device, const LaneTraits& lane)
    : Queue(device), has_peers_(count_gpus().count > 1) {
  gpu_.traits = &device.traits();
  int lowest = 0, highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cudaDeviceGetStreamPriorityRange");
  check(cudaStreamCreateWithPriority(&gpu_.stream, cudaStreamNonBlocking,
                                     std::max(lowest - lane.priority, highest)),
        "cudaStreamCreate");
  stream_ = {gpu_.stream, cudaStreamDestroy};

  void* workspace = nullptr;
  check(cudaMalloc(&workspace, size(lane.blas_bytes)), "cudaMalloc");
  blas_workspace_ = {workspace, cudaFree};
  gpu_.blas_workspace = {static_cast<std::byte*>(workspace), lane.blas_bytes};
  check(cublasCreate(&gpu_.blas), "cublasCreate");
  blas_ = {gpu_.blas, cublasDestroy};
  check(cublasSetStream(gpu_.blas, gpu_.stream), "cublasSetStream");
  check(cublasSetWorkspace(gpu_.blas, workspace, size(lane.blas_bytes)), "cublasSetWorkspace");
  // The plan decides which products are emulated, since it must count their workspace.
  if (environment_emulates_fp64())
    check(cublasSetMathMode(gpu_.blas, CUBLAS_PEDANTIC_MATH), "cublasSetMathMode");
}

bool CudaQueue::is_pending(const Event& event) const {
  return event.state && cudaEventQuery(static_cast<cudaEvent_t>(event.state.get())) == cudaErrorNotReady;
}

void CudaQueue::abandon() noexcept {
  cudaStreamSynchronize(gpu_.stream);
  cudaGetLastError();
}

void CudaQueue::submit(std::function<void()> /*task*/) {
  expect(false, "a CUDA queue is given no host code");
}

void CudaQueue::copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) {
  if (has_peers_) {
    const int source = gpu_of(from.data), target = gpu_of(to.data);
    if (source >= 0 && target >= 0 && source != target)
      return copy_between_gpus(gpu_, from, source, to, target);
  }
  const auto run = [&](const void* source, void* target, std::size_t bytes) {
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, gpu_.stream), "cudaMemcpyAsync");
  };
  copy_by_shape(from, to, run, [&] {
    check(cudaMemcpy2DAsync(to.data, size(to.ld), from.data, size(from.ld), size(from.rows),
                            size(from.columns), cudaMemcpyDefault, gpu_.stream),
          "cudaMemcpy2DAsync");
  });
}

void CudaQueue::upload_bytes(std::span<const std::byte> from, void* to) {
  if (from.size() > kLargestStagedUpload) synchronize();  // This wait can be ended; CUDA's own cannot.
  check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice, gpu_.stream),
        "cudaMemcpyAsync");
}

std::shared_ptr<void> CudaQueue::mark() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
  // A thread that has no context would get one on GPU 0 by destroying the event.
  std::shared_ptr<void> owned(event, [ordinal = gpu_.traits->ordinal](cudaEvent_t made) {
    const CurrentDevice current(ordinal);
    cudaEventDestroy(made);
  });
  check(cudaEventRecord(event, gpu_.stream), "cudaEventRecord");
  return owned;
}

void CudaQueue::wait_in_queue(const std::shared_ptr<void>& mark) {
  check(cudaStreamWaitEvent(gpu_.stream, static_cast<cudaEvent_t>(mark.get())), "cudaStreamWaitEvent");
}

// Polls, because a stream whose NCCL peer is lost never finishes.
void CudaQueue::wait_on_host(const std::shared_ptr<void>& mark) {
  for (const Backoff backoff(kQueueSpinTime);; backoff.pause()) {
    const cudaError_t status = cudaEventQuery(static_cast<cudaEvent_t>(mark.get()));
    if (status != cudaErrorNotReady) return check(status, "queued work");
    if (device().watch) device().watch();
  }
}

}  // namespace eig::impl
