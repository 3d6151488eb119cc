#include "blas/emulation.hpp"
#include "device/cuda/gpu.hpp"

namespace eig::impl {

#if CUBLAS_VERSION >= 130100

namespace {

// Turns emulation on for one handle, until the end of the scope.
class Emulating {
 public:
  Emulating(const Gpu& gpu, const Emulation& emulation) : gpu_(gpu) {
    check(cublasGetMathMode(gpu.blas, &before_), "cublasGetMathMode");
    check(cublasSetEmulationStrategy(gpu.blas, emulation.is_forced ? CUBLAS_EMULATION_STRATEGY_EAGER
                                                                   : CUBLAS_EMULATION_STRATEGY_PERFORMANT),
          "cublasSetEmulationStrategy");
    check(cublasSetFixedPointEmulationMantissaControl(gpu.blas, CUDA_EMULATION_MANTISSA_CONTROL_DYNAMIC),
          "cublasSetFixedPointEmulationMantissaControl");
    check(cublasSetFixedPointEmulationMaxMantissaBitCount(gpu.blas, kMostEmulatedBits),
          "cublasSetFixedPointEmulationMaxMantissaBitCount");
    check(use(emulation.workspace), "cublasSetWorkspace");
    check(cublasSetMathMode(gpu.blas, CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH), "cublasSetMathMode");
  }
  Emulating(const Emulating&) = delete;
  Emulating& operator=(const Emulating&) = delete;
  ~Emulating() {
    cublasSetMathMode(gpu_.blas, before_);
    static_cast<void>(use(gpu_.blas_workspace));
  }

 private:
  [[nodiscard]] cublasStatus_t use(Vector<std::byte> workspace) const {
    return cublasSetWorkspace(gpu_.blas, workspace.data, static_cast<std::size_t>(workspace.size));
  }

  const Gpu& gpu_;
  cublasMath_t before_ = CUBLAS_DEFAULT_MATH;
};

}  // namespace

template <class T>
void EmulatedGemm<T>::gpu(const Gpu& gpu) const {
  const Emulating emulating(gpu, emulation);
  product.gpu(gpu);
}

#else

template <class T>
void EmulatedGemm<T>::gpu(const Gpu& /*gpu*/) const {
  expect(false, "no plan emulates with a cuBLAS that cannot");
}

#endif

EIG_INSTANTIATE_GPU(EmulatedGemm)

}  // namespace eig::impl
