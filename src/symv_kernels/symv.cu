// Each entry of the triangle is read once, so memory bandwidth is the bound.
//
// A block takes a tile of one block column. A thread owns 16 bytes of each of the tile's columns: it sums
// along its rows in registers, and the warp sums down each column with shuffles. A second kernel adds the
// tiles' partial sums in a fixed order.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "symv_kernels/symv.hpp"

namespace eig::impl {

namespace {

constexpr int kWarps = kSymvThreads / kWarp;
constexpr int kAddWarps = 16;
// Columns whose loads are in flight together.
template <class T>
constexpr int kBatch = kIsComplex<T> ? 8 : 16;
template <class T>
constexpr int kOwned = kSymvRows<T> / kSymvThreads;

template <class T>
struct alignas(16) Pack {
  T entry[kOwned<T>];
};

// Loads past the caches, which are better spent on the vectors.
template <class T>
__device__ Pack<T> stream_in(const T* p) {
  const int4 bits = __ldcs(reinterpret_cast<const int4*>(p));
  Pack<T> pack;
  memcpy(&pack, &bits, sizeof pack);
  return pack;
}

// Column tiles are numbered across a rank's block columns. This many start before `column`.
__host__ __device__ Index tiles_before(const Distribution& dist, Index column) {
  const Index block = dist.block_of(column);
  const Index inside = dist.holds(block) ? ceil_div(column - block * dist.width, kSymvColumns) : 0;
  return dist.held_before(block) * ceil_div(dist.width, kSymvColumns) + inside;
}

// `tile` starts at the thread's first row, which is `below` rows under the diagonal in the tile's first
// column. Away from the edges, no entry needs a test.
template <bool kAtEdge, class T>
__device__ __forceinline__ void multiply_tile(Matrix<T> tile, bool in_range, Index below, const T* x_left,
                                              const Pack<T>& x_rows, Pack<T>& y_rows, T* column_sums) {
  for (int left = 0; left < kSymvColumns; left += kBatch<T>) {
    Pack<T> a[kBatch<T>];
    T dots[kBatch<T>];
#pragma unroll
    for (int c = 0; c < kBatch<T>; ++c) {
      const bool wanted = !kAtEdge || (in_range && left + c < tile.columns && below + kOwned<T> > left + c);
      a[c] = wanted ? stream_in(tile.at(0, left + c)) : Pack<T>{};
    }
#pragma unroll
    for (int c = 0; c < kBatch<T>; ++c) {
      dots[c] = T{};
#pragma unroll
      for (int r = 0; r < kOwned<T>; ++r) {
        T entry = a[c].entry[r];
        if (kAtEdge && below + r <= left + c) {
          entry = below + r == left + c ? T(real(entry)) : T{};
        } else {
          dots[c] = multiply_add(conj(entry), x_rows.entry[r], dots[c]);
        }
        y_rows.entry[r] = multiply_add(entry, x_left[left + c], y_rows.entry[r]);
      }
    }
    const T sum = warp_sums(dots);
    if (lane_index() < kBatch<T>) column_sums[left + lane_index()] = sum;
  }
}

template <class T>
__global__ void __launch_bounds__(kSymvThreads, 2)
    tiles_kernel(Symv<T> op, unsigned first_tile, unsigned row_tiles, unsigned tiles_per_block) {
  __shared__ T column_sums[kWarps][kSymvColumns], x_left[kSymvColumns];
  const unsigned row_tile = blockIdx.x % row_tiles, column_tile = first_tile + blockIdx.x / row_tiles;
  const Index held = column_tile / tiles_per_block,
              left = Index{column_tile % tiles_per_block} * kSymvColumns;
  const Index origin = op.dist.nth_held(held) * op.dist.width, top = Index{row_tile} * kSymvRows<T>;
  if (origin + top >= op.dist.n || top + kSymvRows<T> <= left) return;
  const Matrix<T> block = op.blocks[held];
  if (left >= block.columns) return;

  const auto x_at = [&](Index i) {
    return origin + i >= op.first && i < block.rows ? op.x[origin + i] : T{};
  };
  const Index row = top + thread_index() * kOwned<T>;
  Pack<T> x_rows, y_rows{};
#pragma unroll
  for (int r = 0; r < kOwned<T>; ++r) x_rows.entry[r] = x_at(row + r);
  if (thread_index() < kSymvColumns) x_left[thread_index()] = x_at(left + thread_index());
  __syncthreads();

  const Matrix<T> tile = block.block({row, block.rows}, {left, block.columns});
  T* const sums = column_sums[warp_index()];
  if (top >= left + kSymvColumns && top + kSymvRows<T> <= block.rows && tile.columns >= kSymvColumns) {
    multiply_tile<false>(tile, true, row - left, x_left, x_rows, y_rows, sums);
  } else {
    multiply_tile<true>(tile, row < block.rows, row - left, x_left, x_rows, y_rows, sums);
  }

#pragma unroll
  for (int r = 0; r < kOwned<T>; ++r) {
    if (row + r < block.rows) op.by_row(origin + row + r, column_tile) = y_rows.entry[r];
  }
  __syncthreads();
  if (thread_index() >= lesser(kSymvColumns, tile.columns)) return;
  T sum{};
  for (int w = 0; w < kWarps; ++w) sum += column_sums[w][thread_index()];
  op.by_column(held * op.dist.width + left + thread_index(), row_tile) = sum;
}

// A block takes 32 entries of y, and its warps share out their partial sums.
template <class T>
__global__ void __launch_bounds__(kAddWarps* kWarp) add_kernel(Symv<T> op, Index first_tile) {
  __shared__ T sums[kAddWarps][kWarp];
  const Distribution& dist = op.dist;
  const Index i = (op.first / kWarp + blockIdx.x) * kWarp + lane_index();
  const bool wanted = i >= op.first && i < dist.n;
  T sum{};
  if (wanted) {
    const Index last_tile = tiles_before(dist, i + 1), block = dist.block_of(i);
#pragma unroll 4
    for (Index t = first_tile + warp_index(); t < last_tile; t += kAddWarps) sum += op.by_row(i, t);
    if (dist.holds(block)) {
      const Index origin = block * dist.width, column = dist.held_before(block) * dist.width + i - origin;
      const Index row_tiles = ceil_div(dist.n - origin, kSymvRows<T>);
#pragma unroll 4
      for (Index t = (i - origin) / kSymvRows<T> + warp_index(); t < row_tiles; t += kAddWarps) {
        sum += op.by_column(column, t);
      }
    }
  }
  sums[warp_index()][lane_index()] = sum;
  __syncthreads();
  if (warp_index() != 0 || !wanted) return;
  for (int w = 1; w < kAddWarps; ++w) sum += sums[w][lane_index()];
  op.y[i] = sum;
}

}  // namespace

template <class T>
void Symv<T>::gpu(const Gpu& gpu) const {
  const Index tiles_per_block = ceil_div(dist.width, kSymvColumns);
  const Index first_tile = tiles_before(dist, first + 1) - (dist.holds(dist.block_of(first)) ? 1 : 0);
  const Index column_tiles = blocks.size * tiles_per_block - first_tile;
  if (column_tiles > 0) {
    const Index tallest = dist.n - dist.nth_held(first_tile / tiles_per_block) * dist.width;
    const Index row_tiles = ceil_div(tallest, kSymvRows<T>);
    launch(gpu, tiles_kernel<T>, {row_tiles * column_tiles, kSymvThreads}, *this,
           narrow<unsigned>(first_tile, "tile"), narrow<unsigned>(row_tiles, "row tiles"),
           narrow<unsigned>(tiles_per_block, "tiles per block"));
  }
  launch(gpu, add_kernel<T>, {ceil_div(dist.n, kWarp) - first / kWarp, kAddWarps * kWarp}, *this, first_tile);
}

EIG_INSTANTIATE_GPU(Symv)

}  // namespace eig::impl
