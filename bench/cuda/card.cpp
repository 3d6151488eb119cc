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

// The arguments that all of cuSOLVER's drivers share. The pointers are to the card.
struct Request {
  Array a;
  cusolverEigMode_t job;
  cublasFillMode_t part;
  void* values;
  int* info;
};

// A call of cuSOLVER that owns its workspace.
using Launch = std::function<cusolverStatus_t()>;

class CudaCard final : public Card {
 public:
  explicit CudaCard(int ordinal) : ordinal_(ordinal) { bind(); }

  std::shared_ptr<void> allocate(Index bytes, const std::string& what) override {
    bind();
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, as_size(greater(bytes, 1)));
    if (status == cudaErrorMemoryAllocation) {
      static_cast<void>(cudaGetLastError());  // Otherwise the next launch would report the error.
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

  PeerResult cusolver(const Array& a, const std::optional<Metric>& metric, bool resident, Triangle triangle,
                      bool vectors) override {
    if (a.n == 0) return {};
    bind();
    if (!handle_) {
      cusolverDnHandle_t made = nullptr;
      require(cusolverDnCreate(&made), "cusolverDnCreate");
      handle_.reset(made);
    }
    const Index n = a.n, entry = entry_bytes(a.precision);
    const auto columns = [&](const Array& array) { return Columns{array.data, array.ld * entry}; };
    std::vector<std::shared_ptr<void>> own;
    const auto on_card = [&](const Array& array) {
      if (resident) return array;
      return Array{own.emplace_back(allocate(n * n * entry, "cuSOLVER's matrix")).get(), n, n, a.precision};
    };
    const std::shared_ptr<void> values = allocate(n * kBytes<double>, "cuSOLVER's eigenvalues");
    const std::shared_ptr<void> info = allocate(kBytes<int>, "cuSOLVER's status");
    const Request request{on_card(a), vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,
                          triangle == Triangle::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
                          values.get(), static_cast<int*>(info.get())};
    const Array b = metric ? on_card(metric->b) : Array{};
    const Launch launch =
        metric ? prepare_generalized(request, {b, metric->form}) : prepare_standard(request);
    require(cudaDeviceSynchronize(), "cudaDeviceSynchronize");

    const auto start = std::chrono::steady_clock::now();
    if (!resident) copy(columns(a), columns(request.a), n * entry, n);
    if (!resident && metric) copy(columns(metric->b), columns(b), n * entry, n);
    const char* const name = metric ? "cuSOLVER's sygvd" : "cusolverDnXsyevd";
    require(launch(), name);
    require(cudaDeviceSynchronize(), name);
    if (!resident && vectors) copy(columns(request.a), columns(a), n * entry, n);
    PeerResult result{io::is_single(a.precision) ? download_values<float>(values.get(), n)
                                                 : download_values<double>(values.get(), n)};
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

    int outcome = 0;
    require(cudaMemcpy(&outcome, info.get(), sizeof outcome, cudaMemcpyDefault), "cudaMemcpy");
    if (outcome != 0) fail(ErrorCode::no_convergence, name, " returned info = ", outcome);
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

  Launch prepare_standard(const Request& r) {
    const cudaDataType type = data_type(r.a.precision);
    const cudaDataType real_type = io::is_single(r.a.precision) ? CUDA_R_32F : CUDA_R_64F;
    std::size_t device_bytes = 0, host_bytes = 0;
    require(cusolverDnXsyevd_bufferSize(handle_.get(), nullptr, r.job, r.part, r.a.n, type, r.a.data, r.a.ld,
                                        real_type, r.values, type, &device_bytes, &host_bytes),
            "cusolverDnXsyevd_bufferSize");
    const std::shared_ptr<void> work = allocate(static_cast<Index>(device_bytes), "cuSOLVER's workspace");
    return [=, this, host_work = std::vector<std::byte>(host_bytes)]() mutable {
      return cusolverDnXsyevd(handle_.get(), nullptr, r.job, r.part, r.a.n, type, r.a.data, r.a.ld, real_type,
                              r.values, type, work.get(), device_bytes, host_work.data(), host_bytes, r.info);
    };
  }

  Launch prepare_generalized(const Request& r, const Metric& metric) {
    switch (r.a.precision) {
      case io::Precision::s:
        return prepare_typed<float, float>(r, metric, cusolverDnSsygvd_bufferSize, cusolverDnSsygvd);
      case io::Precision::d:
        return prepare_typed<double, double>(r, metric, cusolverDnDsygvd_bufferSize, cusolverDnDsygvd);
      case io::Precision::c:
        return prepare_typed<cuComplex, float>(r, metric, cusolverDnChegvd_bufferSize, cusolverDnChegvd);
      default:
        return prepare_typed<cuDoubleComplex, double>(r, metric, cusolverDnZhegvd_bufferSize,
                                                      cusolverDnZhegvd);
    }
  }

  // These drivers have only 32-bit sizes.
  template <class T, class R, class Query, class Solve>
  Launch prepare_typed(const Request& r, const Metric& metric, Query query, Solve solve) {
    const auto type = static_cast<cusolverEigType_t>(metric.form);
    const int n = narrow(r.a.n, "n"), lda = narrow(r.a.ld, "lda"), ldb = narrow(metric.b.ld, "ldb");
    T *const a = static_cast<T*>(r.a.data), *const b = static_cast<T*>(metric.b.data);
    R* const values = static_cast<R*>(r.values);
    int size = 0;
    const cusolverStatus_t status =
        query(handle_.get(), type, r.job, r.part, n, a, lda, b, ldb, values, &size);
    if (status != CUSOLVER_STATUS_SUCCESS || size < 0) {
      fail(ErrorCode::device_memory, "cuSOLVER's sygvd cannot size its workspace at N = ", n, ": status ",
           static_cast<int>(status), ", size ", size);
    }
    const std::shared_ptr<void> work = allocate(size * kBytes<T>, "cuSOLVER's workspace");
    return [=, this] {
      return solve(handle_.get(), type, r.job, r.part, n, a, lda, b, ldb, values, static_cast<T*>(work.get()),
                   size, r.info);
    };
  }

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
