// cuSOLVER is large, so it is loaded at its first use. A build without its header does without it.
#include "blas/vendor_solver.hpp"

#if defined(EIGMG_WITH_CUDA) && __has_include(<cusolverDn.h>)

#include <cusolverDn.h>
#include <dlfcn.h>

#include "device/cuda/gpu.hpp"

namespace eig::impl {

namespace {

// The library is never closed. A function that is missing is null. A search through the library's own handle
// never finds a preloaded libeigmg_cusolver, whose solve may be the one that is calling.
struct CusolverCalls {
  template <class Function>
  Function* find(const char* name) const {
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
  }
  [[nodiscard]] bool is_whole() const { return create && destroy && set_stream && query && syevd; }

  void* library = dlopen(concatenate("libcusolver.so.", CUSOLVER_VER_MAJOR).c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name is declared here.
#define EIG_FIND(member, name) decltype(&(name)) member = find<decltype(name)>(#name)
  EIG_FIND(create, cusolverDnCreate);
  EIG_FIND(destroy, cusolverDnDestroy);
  EIG_FIND(set_stream, cusolverDnSetStream);
  EIG_FIND(query, cusolverDnXsyevd_bufferSize);
  EIG_FIND(syevd, cusolverDnXsyevd);
#undef EIG_FIND
};

class Cusolver final : public VendorSolver {
 public:
  explicit Cusolver(const Gpu& gpu) : ordinal_(gpu.traits->ordinal) {
    const CurrentDevice current(ordinal_);
    if (cusolverDnHandle_t made = nullptr; calls_.is_whole() && succeeded(calls_.create(&made)))
      handle_ = made;
    is_ready_ = handle_ != nullptr && succeeded(calls_.set_stream(handle_, gpu.stream));
  }
  Cusolver(const Cusolver&) = delete;
  Cusolver& operator=(const Cusolver&) = delete;
  ~Cusolver() override {
    const CurrentDevice current(ordinal_);
    if (handle_ != nullptr) calls_.destroy(handle_);
  }

  [[nodiscard]] bool is_ready() const { return is_ready_; }

  std::optional<Index> work_bytes(const Problem& p) override {
    if (sized_for_ != p) {
      const CurrentDevice current(ordinal_);
      std::size_t host_bytes = 0;
      sized_for_.reset();
      if (!succeeded(calls_.query(handle_, nullptr, job(p), CUBLAS_FILL_MODE_LOWER, p.n, type(p), nullptr,
                                  p.ld, real_type(p), nullptr, type(p), &device_bytes_, &host_bytes))) {
        return std::nullopt;
      }
      host_work_.resize(host_bytes);
      sized_for_ = p;
    }
    return static_cast<Index>(device_bytes_);
  }

  bool solve(const Problem& p, const Buffers& b) override {
    return work_bytes(p) == b.work.size &&
           succeeded(calls_.syevd(handle_, nullptr, job(p), CUBLAS_FILL_MODE_LOWER, p.n, type(p), b.a, p.ld,
                                  real_type(p), b.values, type(p), b.work.data, device_bytes_,
                                  host_work_.data(), host_work_.size(), b.info));
  }

 private:
  // A fault that ends the context shows again at the next wait. Any other must not be blamed on our kernels.
  static bool succeeded(cusolverStatus_t status) {
    if (status != CUSOLVER_STATUS_SUCCESS) cudaGetLastError();
    return status == CUSOLVER_STATUS_SUCCESS;
  }
  static cusolverEigMode_t job(const Problem& p) {
    return p.vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  }
  static cudaDataType real_type(const Problem& p) { return p.is_single ? CUDA_R_32F : CUDA_R_64F; }
  static cudaDataType type(const Problem& p) {
    if (!p.is_complex) return real_type(p);
    return p.is_single ? CUDA_C_32F : CUDA_C_64F;
  }

  CusolverCalls calls_;
  int ordinal_;
  cusolverDnHandle_t handle_ = nullptr;
  bool is_ready_ = false;
  std::optional<Problem> sized_for_;
  std::size_t device_bytes_ = 0;
  std::vector<std::byte> host_work_;
};

}  // namespace

std::unique_ptr<VendorSolver> open_vendor_solver(Device& device) {
  const Gpu* const gpu = device.queue().gpu();
  if (gpu == nullptr) return nullptr;
  auto solver = std::make_unique<Cusolver>(*gpu);
  return solver->is_ready() ? std::move(solver) : nullptr;
}

}  // namespace eig::impl

#else

std::unique_ptr<eig::impl::VendorSolver> eig::impl::open_vendor_solver(Device& /*device*/) { return nullptr; }

#endif
