// A thread block takes one tile of c and one slice of the terms, and a thread 2 x 2 entries. With several
// slices, a second kernel adds their sums, which lie in cuBLAS's workspace. Latency is the bound, and then
// shared memory.
#include "blas/small_gemm.hpp"
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"

namespace eig::impl {

namespace {

constexpr int kTile = SmallGemm<double>::kTile, kHalf = kTile / 2, kThreads = kHalf * kHalf;
constexpr int kWarps = kThreads / kWarp;
static_assert(kTile == kWarp);
// The terms are sliced until there are about so many blocks, but a slice has at least so many terms.
constexpr Index kBlocksWanted = 256, kLeastSlice = 64;

template <class T>
struct Slices {
  Index count, terms;
  T* sums;  // Each block has a tile here, unless there is only one slice.
};

// A thread's share of one tile of an operand, on its way to shared memory.
template <class T>
struct Staged {
  using Tile = T[kTile][kTile + 1];
  T entries[kTile / kWarps];

  // What x lacks becomes zero.
  __device__ __forceinline__ void load(Matrix<T> x, Index top, Index left) {
#pragma unroll
    for (int k = 0; k < kTile / kWarps; ++k) {
      const Index i = top + lane_index(), j = left + warp_index() + k * kWarps;
      entries[k] = i < x.rows && j < x.columns ? x(i, j) : T{};
    }
  }
  __device__ __forceinline__ void store(Tile& tile, bool is_adjoint) const {
#pragma unroll
    for (int k = 0; k < kTile / kWarps; ++k) {
      const int i = lane_index(), j = warp_index() + k * kWarps;
      tile[is_adjoint ? j : i][is_adjoint ? i : j] = is_adjoint ? conj(entries[k]) : entries[k];
    }
  }
};

// Returns the first row and column of a tile of c.
template <class T>
__device__ Extent corner_of(Matrix<T> c, unsigned tile) {
  const auto down = static_cast<unsigned>(ceil_div(c.rows, kTile));
  return {Index{tile % down} * kTile, Index{tile / down} * kTile};
}

template <class T>
__device__ void finish(const Gemm<T>& op, Index i, Index j, T sum) {
  if (i >= op.c.rows || j >= op.c.columns) return;
  op.c(i, j) = multiply_add(op.alpha, sum, op.beta == T{} ? T{} : op.beta * op.c(i, j));
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    small_gemm_kernel(const __grid_constant__ SmallGemm<T> small, Slices<T> slices) {
  __shared__ typename Staged<T>::Tile a, b;
  if (!small.condition.holds()) return;
  const Gemm<T>& op = small.product;
  const auto count = static_cast<unsigned>(slices.count);
  const Extent corner = corner_of(op.c, blockIdx.x / count);
  const Index all = op.a.is_adjoint ? op.a.matrix.rows : op.a.matrix.columns;
  const Range terms = Range{0, all}.piece(blockIdx.x % count, slices.terms);
  Staged<T> of_a, of_b;
  const auto load = [&](Index k) {
    of_a.load(op.a.matrix, op.a.is_adjoint ? k : corner.rows, op.a.is_adjoint ? corner.rows : k);
    of_b.load(op.b.matrix, op.b.is_adjoint ? corner.columns : k, op.b.is_adjoint ? k : corner.columns);
  };

  // Neighbouring lanes read the same entry of a, which halves the passes of shared memory.
  const int row = lane_index() / 2, column = 2 * warp_index() + lane_index() % 2;
  T sums[4] = {};
  load(terms.begin);
  for (Index first = terms.begin; first < terms.end; first += kTile) {
    __syncthreads();
    of_a.store(a, op.a.is_adjoint);
    of_b.store(b, op.b.is_adjoint);
    __syncthreads();
    if (first + kTile < terms.end) load(first + kTile);
#pragma unroll
    for (int k = 0; k < kTile; ++k) {
#pragma unroll
      for (int e = 0; e < 4; ++e)
        sums[e] = multiply_add(a[row + e % 2 * kHalf][k], b[k][column + e / 2 * kHalf], sums[e]);
    }
  }
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    const int i = row + e % 2 * kHalf, j = column + e / 2 * kHalf;
    if (count == 1) finish(op, corner.rows + i, corner.columns + j, sums[e]);
    if (count > 1) slices.sums[(Index{blockIdx.x} * kTile + j) * kTile + i] = sums[e];
  }
}

// A block takes one column of a tile, and a warp some of the slices.
template <class T>
__global__ void __launch_bounds__(kThreads)
    add_slices_kernel(const __grid_constant__ SmallGemm<T> small, Slices<T> slices) {
  __shared__ T by_warp[kWarps][kTile];
  if (!small.condition.holds()) return;
  const unsigned tile = blockIdx.x / kTile, j = blockIdx.x % kTile;
  const T* const own = slices.sums + (tile * slices.count * kTile + j) * kTile + lane_index();
  T sum{};
#pragma unroll
  for (int k = 0; k < kBlocksWanted; k += kWarps) {
    const int slice = k + warp_index();
    sum += slice < slices.count ? own[slice * kTile * kTile] : T{};
  }
  by_warp[warp_index()][lane_index()] = sum;
  __syncthreads();
  if (warp_index() != 0) return;
  for (int warp = 1; warp < kWarps; ++warp) sum += by_warp[warp][lane_index()];
  const Extent corner = corner_of(small.product.c, tile);
  finish(small.product, corner.rows + lane_index(), corner.columns + j, sum);
}

}  // namespace

template <class T>
void SmallGemm<T>::gpu(const Gpu& gpu) const {
  const Index tiles = ceil_div(product.c.rows, kTile) * ceil_div(product.c.columns, kTile),
              all = product.a.columns();
  const Index terms = round_up(greater(ceil_div(all, greater(kBlocksWanted / tiles, 1)), kLeastSlice), kTile);
  const Slices<T> slices{ceil_div(all, terms), terms, gpu.blas_workspace.as<T>().data};
  expect(kBlocksWanted * kTile * kTile * kBytes<T> <= gpu.blas_workspace.size, "the slices' sums fit");
  launch(gpu, small_gemm_kernel<T>, {tiles * slices.count, kThreads}, *this, slices);
  if (slices.count > 1) launch(gpu, add_slices_kernel<T>, {tiles * kTile, kThreads}, *this, slices);
}

EIG_INSTANTIATE_GPU(SmallGemm)

}  // namespace eig::impl
