#include "card.hpp"

#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "core/error.hpp"

namespace eig::bench {

using namespace impl;

namespace {

constexpr Index kUploadBytes = Index{128} << 20;
constexpr Index kLargestPitch = std::numeric_limits<int>::max();

void require(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  fail(ErrorCode::device_fault, call, " failed: ", cudaGetErrorName(status), " (", cudaGetErrorString(status),
       ")");
}

void require(cusolverStatus_t status, const char* call) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  const bool no_room = status == CUSOLVER_STATUS_ALLOC_FAILED;
  fail(no_room ? ErrorCode::device_memory : ErrorCode::device_fault, call, " failed with cuSOLVER status ",
       static_cast<int>(status), no_room ? " (not enough memory)" : "");
}

std::size_t as_size(Index count) { return static_cast<std::size_t>(count); }

Index entry_bytes(io::Precision precision) {
  return io::with_type(precision, [](auto zero) { return static_cast<Index>(sizeof zero); });
}

cudaDataType data_type(io::Precision precision) {
  if (io::is_complex(precision)) return io::is_single(precision) ? CUDA_C_32F : CUDA_C_64F;
  return io::is_single(precision) ? CUDA_R_32F : CUDA_R_64F;
}

struct Columns {
  void* start;
  Index pitch;

  [[nodiscard]] std::byte* at(Index j) const { return static_cast<std::byte*>(start) + j * pitch; }
};

void copy(Columns from, Columns to, Index bytes, Index count) {
  if (from.pitch == bytes && to.pitch == bytes) {
    require(cudaMemcpy(to.start, from.start, as_size(bytes * count), cudaMemcpyDefault), "cudaMemcpy");
  } else if (greater(from.pitch, to.pitch) < kLargestPitch) {
    require(cudaMemcpy2D(to.start, as_size(to.pitch), from.start, as_size(from.pitch), as_size(bytes),
                         as_size(count), cudaMemcpyDefault),
            "cudaMemcpy2D");
  } else {
    for (Index j = 0; j < count; ++j) {
      require(cudaMemcpy(to.at(j), from.at(j), as_size(bytes), cudaMemcpyDefault), "cudaMemcpy");
    }
  }
}

template <class R>
std::vector<double> download_values(const void* values, Index n) {
  std::vector<R> host(as_size(n));
  require(cudaMemcpy(host.data(), values, host.size() * sizeof(R), cudaMemcpyDefault), "cudaMemcpy");
  return {host.begin(), host.end()};
}

class CudaCard final : public Card {
 public:
  explicit CudaCard(int ordinal) : ordinal_(ordinal) { bind(); }

  std::shared_ptr<void> allocate(Index bytes, const std::string& what) override {
    bind();
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, as_size(greater(bytes, 1)));
    if (status == cudaErrorMemoryAllocation) {
      static_cast<void>(cudaGetLastError());  // Or the next launch would report it.
      std::size_t available = 0, total = 0;
      require(cudaMemGetInfo(&available, &total), "cudaMemGetInfo");
      fail(ErrorCode::device_memory, "not enough memory on GPU ", ordinal_, " for ", what, ": ", bytes,
           " bytes needed, ", available, " available");
    }
    require(status, "cudaMalloc");
    return {memory, cudaFree};
  }

  void upload(const Array& a, Triangle triangle, const Fill& fill) override {
    if (a.n == 0) return;
    bind();
    const Index entry = entry_bytes(a.precision);
    const Index width = std::clamp<Index>(kUploadBytes / (a.n * entry), 1, a.n);
    void* pinned = nullptr;
    require(cudaHostAlloc(&pinned, as_size(width * a.n * entry), cudaHostAllocDefault), "cudaHostAlloc");
    const std::unique_ptr<void, cudaError_t (*)(void*)> owner(pinned, cudaFreeHost);

    require(cudaMemset(a.data, 0, as_size(a.ld * a.n * entry)), "cudaMemset");
    for (Index first = 0; first < a.n; first += width) {
      const Index count = lesser(width, a.n - first);
      const Index top = triangle == Triangle::lower ? first : 0;
      const Index rows = triangle == Triangle::lower ? a.n - first : first + count;
      const Columns panel{pinned, rows * entry};
      // Only the panel's diagonal block has entries that `fill` leaves alone.
      for (Index j = 0; j < count; ++j)
        std::memset(panel.at(j) + (first - top) * entry, 0, as_size(count * entry));
      fill(pinned, top, first, rows, count);
      copy(panel, {Columns{a.data, a.ld * entry}.at(first) + top * entry, a.ld * entry}, rows * entry, count);
    }
    require(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }

  PeerResult cusolver(const Array& a, bool resident, Triangle triangle, bool vectors) override {
    if (a.n == 0) return {};
    bind();
    if (!handle_) {
      cusolverDnHandle_t made = nullptr;
      require(cusolverDnCreate(&made), "cusolverDnCreate");
      handle_.reset(made);
    }
    const Index n = a.n, entry = entry_bytes(a.precision), ld = resident ? a.ld : n;
    const std::shared_ptr<void> own = resident ? nullptr : allocate(n * n * entry, "cuSOLVER's matrix");
    const std::shared_ptr<void> values = allocate(n * kBytes<double>, "cuSOLVER's eigenvalues");
    const std::shared_ptr<void> info = allocate(kBytes<int>, "cuSOLVER's status");
    const Columns given{a.data, a.ld * entry}, matrix{resident ? a.data : own.get(), ld * entry};

    const cusolverEigMode_t job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    const cublasFillMode_t part =
        triangle == Triangle::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
    const bool single = io::is_single(a.precision);
    const cudaDataType type = data_type(a.precision), real_type = single ? CUDA_R_32F : CUDA_R_64F;
    std::size_t device_bytes = 0, host_bytes = 0;
    require(cusolverDnXsyevd_bufferSize(handle_.get(), nullptr, job, part, n, type, matrix.start, ld,
                                        real_type, values.get(), type, &device_bytes, &host_bytes),
            "cusolverDnXsyevd_bufferSize");
    const std::shared_ptr<void> workspace =
        allocate(static_cast<Index>(device_bytes), "cuSOLVER's workspace");
    std::vector<std::byte> host_workspace(host_bytes);
    require(cudaDeviceSynchronize(), "cudaDeviceSynchronize");

    const auto start = std::chrono::steady_clock::now();
    if (!resident) copy(given, matrix, n * entry, n);
    require(cusolverDnXsyevd(handle_.get(), nullptr, job, part, n, type, matrix.start, ld, real_type,
                             values.get(), type, workspace.get(), device_bytes, host_workspace.data(),
                             host_bytes, static_cast<int*>(info.get())),
            "cusolverDnXsyevd");
    require(cudaDeviceSynchronize(), "cusolverDnXsyevd");
    if (!resident && vectors) copy(matrix, given, n * entry, n);
    PeerResult result{single ? download_values<float>(values.get(), n)
                             : download_values<double>(values.get(), n)};
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

    int outcome = 0;
    require(cudaMemcpy(&outcome, info.get(), sizeof outcome, cudaMemcpyDefault), "cudaMemcpy");
    if (outcome != 0) fail(ErrorCode::no_convergence, "cusolverDnXsyevd returned info = ", outcome);
    return result;
  }

  [[nodiscard]] std::string cusolver_version() const override {
    std::string text;
    for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
      int number = 0;
      require(cusolverGetProperty(part, &number), "cusolverGetProperty");
      text += concatenate(text.empty() ? "" : ".", number);
    }
    return text;
  }

 private:
  void bind() const { require(cudaSetDevice(ordinal_), "cudaSetDevice"); }

  int ordinal_;
  std::unique_ptr<cusolverDnContext, cusolverStatus_t (*)(cusolverDnHandle_t)> handle_{nullptr,
                                                                                       cusolverDnDestroy};
};

}  // namespace

std::unique_ptr<Card> open_card(int ordinal) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    fail(ErrorCode::no_device,
         "--resident and --compare need a GPU, and there are 0: ", cudaGetErrorString(status));
  }
  if (ordinal >= count) fail(ErrorCode::no_device, "there is no GPU ", ordinal, ": there are ", count);
  return std::make_unique<CudaCard>(ordinal);
}

}  // namespace eig::bench
