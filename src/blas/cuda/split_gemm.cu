// The three products are one, whose inner size is three times as long. The small terms come first, so that
// their truncation is small too. A complex product is a real one: c and b count as real matrices with twice
// the rows, and an entry of a becomes a 2 x 2 block.
#include <cuda_fp16.h>

#include "blas/gemm_engine.hpp"
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"

namespace eig::impl {

namespace {

constexpr int kSplitThreads = 256, kRun = SplitShape::kAlignment;
// An operand's largest entry is scaled to just under 2^(kTopExponent + 1), unless it is below
// 2^kLeastExponent.
constexpr int kTopExponent = 14, kLeastExponent = -46;
// A low part is multiplied by this, and its partner divided, which widens the range that keeps all its bits.
constexpr float kBalance = 32;

struct Scalars {
  unsigned largest[2];  // The bits of the largest entries of a and of b.
  float alpha, beta;

  [[nodiscard]] __device__ int exponent(int side) const {
    return kTopExponent - max(static_cast<int>(largest[side] >> 23) - 127, kLeastExponent);
  }
};

// An operand as a real matrix, stored the same way round, and its split copy. A thread takes a run of a
// column.
template <class T>
struct Side {
  Operand<T> source;
  bool is_b;
  __half* copy;
  Index rows, columns;  // Zeros pad the copy to whole runs, down a column and along the inner index.
  Index ld, term_stride;

  Side(Operand<T> operand, bool b, Vector<std::uint16_t> to)
      : source(operand), is_b(b), copy(reinterpret_cast<__half*>(to.data)) {
    rows = round_up(operand.matrix.rows << doubles_rows(), kRun);
    columns = round_up(operand.matrix.columns << doubles_columns(), inner_is_down() ? 1 : kRun);
    ld = inner_is_down() ? 3 * rows : rows;
    term_stride = inner_is_down() ? rows : rows * columns;
    expect(3 * rows * columns <= to.size, "a split operand fits");
  }

  [[nodiscard]] EIG_HD bool inner_is_down() const { return source.is_adjoint != is_b; }
  [[nodiscard]] EIG_HD int doubles_rows() const { return kIsComplex<T> && !(is_b && source.is_adjoint); }
  [[nodiscard]] EIG_HD int doubles_columns() const { return kIsComplex<T> && (!is_b || source.is_adjoint); }
  [[nodiscard]] EIG_HD Index blocks() const { return ceil_div(rows / kRun * columns, kSplitThreads); }
  [[nodiscard]] cublasOperation_t operation() const { return source.is_adjoint ? CUBLAS_OP_T : CUBLAS_OP_N; }

  // Reads this thread's run, and returns its place in the copy, or null if there is none.
  __device__ __half* read(unsigned block, float (&run)[kRun]) const {
    const auto runs = static_cast<unsigned>(rows / kRun), me = block * kSplitThreads + threadIdx.x;
    const int top = static_cast<int>(me % runs * kRun), j = static_cast<int>(me / runs);
    const int column = j >> doubles_columns();
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      const int row = (top + e) >> doubles_rows();
      const T z =
          row < source.matrix.rows && column < source.matrix.columns ? source.matrix(row, column) : T{};
      const bool lower = (e & doubles_rows()) != 0, right = (j & doubles_columns()) != 0;
      run[e] = lower == right ? real(z) : lower ? imag(z) : -imag(z);
    }
    return j < columns ? copy + top + j * ld : nullptr;
  }
};

template <class T>
struct Sides {
  Side<T> a, b;

  [[nodiscard]] __device__ bool block_is_b() const { return blockIdx.x >= a.blocks(); }
  __device__ __half* read(float (&run)[kRun]) const {
    return block_is_b() ? b.read(blockIdx.x - static_cast<unsigned>(a.blocks()), run)
                        : a.read(blockIdx.x, run);
  }
};

template <class T>
__global__ void __launch_bounds__(kSplitThreads) find_largest_kernel(Sides<T> sides, Scalars* scalars) {
  float run[kRun];
  sides.read(run);
  unsigned most = 0;
  for (const float x : run) most = max(most, __float_as_uint(fabsf(x)));
  for (int mask = kWarp / 2; mask > 0; mask /= 2) most = max(most, shuffle_xor(most, mask));
  unsigned* const largest = &scalars->largest[sides.block_is_b()];
  if (lane_index() == 0 && most >> 23 > *largest >> 23) atomicMax(largest, most);  // Only exponents count.
}

template <class T>
__global__ void __launch_bounds__(kSplitThreads)
    split_kernel(Sides<T> sides, Scalars* scalars, float alpha, float beta) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    scalars->alpha = ldexpf(alpha, -scalars->exponent(0) - scalars->exponent(1));
    scalars->beta = beta;
  }
  const bool is_b = sides.block_is_b();
  const float scale = ldexpf(1, scalars->exponent(is_b));
  float run[kRun];
  __half* const place = sides.read(run);
  if (place == nullptr) return;

  struct alignas(16) Halves {
    __half entries[kRun];
  } low, partner, high;
#pragma unroll
  for (int e = 0; e < kRun; ++e) {
    high.entries[e] = __float2half_rn(run[e] * scale);
    low.entries[e] = __float2half_rn((run[e] * scale - __half2float(high.entries[e])) * kBalance);
    partner.entries[e] = __float2half_rn(__half2float(high.entries[e]) / kBalance);
  }
  const Index stride = is_b ? sides.b.term_stride : sides.a.term_stride;
  *reinterpret_cast<Halves*>(place + (is_b ? stride : 0)) = low;
  *reinterpret_cast<Halves*>(place + (is_b ? 0 : stride)) = partner;
  *reinterpret_cast<Halves*>(place + 2 * stride) = high;
}

}  // namespace

template <class T>
void SplitGemm<T>::gpu(const Gpu& gpu) const {
  const Sides<T> sides{{a, false, split_a}, {b, true, split_b}};
  const Grid grid{sides.a.blocks() + sides.b.blocks(), kSplitThreads};
  Scalars* const found = scalars.as<Scalars>().data;
  check(cudaMemsetAsync(found, 0, sizeof(Scalars), gpu.stream), "cudaMemsetAsync");
  launch(gpu, find_largest_kernel<T>, grid, sides, found);
  launch(gpu, split_kernel<T>, grid, sides, found, alpha, beta);

  cublasSetPointerMode(gpu.blas, CUBLAS_POINTER_MODE_DEVICE);
  const cublasStatus_t status =
      cublasGemmEx_64(gpu.blas, sides.a.operation(), sides.b.operation(), kParts<T> * c.rows, c.columns,
                      3 * round_up(kParts<T> * a.columns(), kRun), &found->alpha, sides.a.copy, CUDA_R_16F,
                      sides.a.ld, sides.b.copy, CUDA_R_16F, sides.b.ld, &found->beta, c.data, CUDA_R_32F,
                      kParts<T> * c.ld, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  cublasSetPointerMode(gpu.blas, CUBLAS_POINTER_MODE_HOST);
  check(status, "gemm");
}

EIG_GPU_FOR(SplitGemm, float)
EIG_GPU_FOR(SplitGemm, Complex64)

}  // namespace eig::impl
