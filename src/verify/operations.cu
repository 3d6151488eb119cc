#include "blas/cuda/operation.hpp"
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "verify/operations.hpp"
#include "verify/rough_gemm.hpp"

namespace eig::impl {

namespace verify {

namespace {

constexpr int kThreads = 256, kLoadsInFlight = 4;

// A block takes one line, and thread t its entries t, t + kThreads, ... Columns are bound by memory
// bandwidth. Rows are strided, but neighbouring blocks share their sectors in L2.
template <class W>
__global__ void __launch_bounds__(kThreads) add_norms_kernel(AddNorms<W> op) {
  __shared__ double largest_by_warp[kThreads / kWarp];
  const Index line = blockIdx.x;
  double sum = 0, squares = 0, largest = 0;
  for (Index first = thread_index(); first < op.length(); first += kLoadsInFlight * kThreads) {
    W entries[kLoadsInFlight];
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) {
      entries[k] = first + k * kThreads < op.length() ? op.entry(line, first + k * kThreads) : W{};
    }
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) {
      const double size = modulus(entries[k]);
      sum += size;
      squares += size * size;
      largest = worse(largest, size);
    }
  }
  for (int mask = kWarp / 2; mask > 0; mask /= 2) largest = worse(largest, shuffle_xor(largest, mask));
  if (lane_index() == 0) largest_by_warp[warp_index()] = largest;
  sum = block_sum(sum);  // Its barriers also publish largest_by_warp.
  squares = block_sum(squares);
  if (thread_index() != 0) return;
  for (const double of_warp : largest_by_warp) largest = worse(largest, of_warp);
  op.sums[line] += sum;
  op.squares[line] += squares;
  op.largest[line] = worse(op.largest[line], largest);
}

}  // namespace

template <class W>
void AddNorms<W>::gpu(const Gpu& gpu) const {
  launch(gpu, add_norms_kernel<W>, {lines(), kThreads}, *this);
}

template <class T>
void RoughGemm<T>::gpu(const Gpu& gpu) const {
  const cudaDataType type = kIsComplex<T> ? CUDA_C_32F : CUDA_R_32F;
  const auto& [alpha, a, b, beta, c] = product;
  check(cublasGemmEx_64(gpu.blas, operation(a), operation(b), c.rows, c.columns, a.columns(), &alpha,
                        a.matrix.data, type, a.matrix.ld, b.matrix.data, type, b.matrix.ld, &beta, c.data,
                        type, c.ld, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT),
        "gemm");
}

EIG_INSTANTIATE_GPU(AddNorms)
EIG_GPU_FOR(RoughGemm, float)
EIG_GPU_FOR(RoughGemm, Complex64)

}  // namespace verify

template <class T>
using WidenToSame = verify::Widen<T, T>;
template <class T>
using WidenToDouble = verify::Widen<T, Wide<T>>;

EIG_INSTANTIATE_ENTRYWISE(WidenToSame)
EIG_ENTRYWISE_FOR(WidenToDouble, float)
EIG_ENTRYWISE_FOR(WidenToDouble, Complex64)
EIG_INSTANTIATE_ENTRYWISE(verify::Roughen)
EIG_INSTANTIATE_ENTRYWISE(verify::AddWeighted)
EIG_INSTANTIATE_ENTRYWISE(verify::Scale)
EIG_INSTANTIATE_ENTRYWISE(verify::ScaleColumns)
EIG_INSTANTIATE_ENTRYWISE(verify::SubtractIdentity)
EIG_INSTANTIATE_ENTRYWISE(verify::WeighOverlaps)
EIG_INSTANTIATE_ENTRYWISE(verify::FillGaussian)
EIG_ENTRYWISE_FOR(verify::RowDistances, double)
EIG_ENTRYWISE_FOR(verify::RowDistances, Complex128)

}  // namespace eig::impl
