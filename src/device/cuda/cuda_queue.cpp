#include "device/cuda/cuda_queue.hpp"

#include "core/backoff.hpp"

namespace eig::impl {

namespace {

// cudaMemcpy2D refuses a larger pitch.
constexpr Index kLargestPitch = (Index{1} << 31) - 1;
// Above this, a copy from pageable memory may hold the host until the stream has drained.
constexpr std::size_t kLargestStagedUpload = std::size_t{64} << 10;
constexpr std::chrono::milliseconds kQueueSpinTime{20};

std::size_t size(Index bytes) { return static_cast<std::size_t>(bytes); }

}  // namespace

// The cuBLAS handle is made at once, because allocating is not safe while a collective is in flight. A
// workspace of the handle's own keeps its results repeatable.
CudaQueue::CudaQueue(Device& device, const LaneTraits& lane) : Queue(device) {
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
  check(cublasCreate(&gpu_.blas), "cublasCreate");
  blas_ = {gpu_.blas, cublasDestroy};
  check(cublasSetStream(gpu_.blas, gpu_.stream), "cublasSetStream");
  check(cublasSetWorkspace(gpu_.blas, workspace, size(lane.blas_bytes)), "cublasSetWorkspace");
}

void CudaQueue::abandon() noexcept {
  cudaStreamSynchronize(gpu_.stream);
  cudaGetLastError();
}

void CudaQueue::submit(std::function<void()> /*task*/) {
  expect(false, "a CUDA queue is given no host code");
}

void CudaQueue::copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) {
  const auto copy_run = [&](Index column, Index bytes) {
    check(cudaMemcpyAsync(to.at(0, column), from.at(0, column), size(bytes), cudaMemcpyDefault, gpu_.stream),
          "cudaMemcpyAsync");
  };
  if (from.columns == 1 || (from.ld == from.rows && to.ld == to.rows)) {
    copy_run(0, from.rows * from.columns);
  } else if (greater(from.ld, to.ld) > kLargestPitch) {
    for (Index j = 0; j < from.columns; ++j) copy_run(j, from.rows);
  } else {
    check(cudaMemcpy2DAsync(to.data, size(to.ld), from.data, size(from.ld), size(from.rows),
                            size(from.columns), cudaMemcpyDefault, gpu_.stream),
          "cudaMemcpy2DAsync");
  }
}

void CudaQueue::upload_bytes(std::span<const std::byte> from, void* to) {
  if (from.size() > kLargestStagedUpload) synchronize();  // This wait can be ended; CUDA's own cannot.
  check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice, gpu_.stream),
        "cudaMemcpyAsync");
}

std::shared_ptr<void> CudaQueue::mark() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
  std::shared_ptr<void> owned(event, cudaEventDestroy);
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
