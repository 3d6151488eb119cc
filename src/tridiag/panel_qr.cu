// One cooperative launch factors a leaf, with one grid barrier a column. That latency is the bound.
//
// Each block keeps some rows, in shared memory if they fit. A warp owns four columns, its lanes the rows.
// While a block applies reflector j it also forms the products of column j + 1 with every column. Summed over
// the blocks, those give the next reflector, its product with the columns to the right, and the next column
// of T, which one extra block accumulates in registers.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "tridiag/panel_qr.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

namespace {

constexpr int kWarps = 16, kThreads = kWarps * kWarp, kPerWarp = kLeafColumns / kWarps;
constexpr int kSummers = kThreads / kLeafColumns;  // Threads that share one column's sum over the blocks.
constexpr Index kLeastRows = 128;                  // Fewer rows a block cost more in that sum than they save.
constexpr Index kStaticShared = 12 << 10;          // The kernel's own arrays take at most this much.

template <class T, bool kInShared>
__global__ void __launch_bounds__(kThreads, 1) factor_kernel(FactorLeaf<T> op, int rows_per_block) {
  __shared__ T partial[kSummers][kLeafColumns], dots[kLeafColumns], heads[kLeafColumns];
  if (op.is_done()) return;
  const int width = static_cast<int>(op.a.columns), steps = static_cast<int>(lesser(width, op.a.rows));
  const int workers = static_cast<int>(gridDim.x) - 1, me = static_cast<int>(blockIdx.x);
  const int lane = lane_index(), warp = warp_index();
  const Range own = Range{0, op.a.rows}.piece(me, rows_per_block);
  const int rows = static_cast<int>(own.size());
  const Matrix<T> stored = op.a.row_range(own);
  T* const shared = dynamic_shared<T>();
  const auto a = [&](int i, int c) -> T& {
    return kInShared ? shared[i + c * rows_per_block] : stored(i, c);
  };
  // Two sets alternate, so that one barrier a column is enough. The last column of a set is the pivot row.
  const auto exchange = [&](int j, int block) { return op.exchange.column(j % 2 * (workers + 1) + block); };

  if constexpr (kInShared) {
    for (int c = warp; c < width; c += kWarps) {
      for (int i = lane; i < rows; i += kWarp) a(i, c) = stored(i, c);
    }
  }
  T t[kPerWarp][2] = {};  // Rows warp + q kWarps, columns lane and lane + 32.
  T factors[kPerWarp] = {};

  for (int j = 0; j < steps; ++j) {
    const int pivot =
        static_cast<int>(greater(j - own.begin, -1));  // Row j, counted from this block's first.
    __syncthreads();
    if (me < workers) {
      // Reflector j - 1 is applied right of column j; sums[q] = tail of column j, times own column q.
      T sums[kPerWarp] = {};
#pragma unroll 2
      for (int i = lane; i < rows; i += kWarp) {
        if (i < pivot - 1) continue;
        const T v = j == 0 || i == pivot - 1 ? T(1) : a(i, j - 1), x = i > pivot ? conj(a(i, j)) : T{};
#pragma unroll
        for (int q = 0; q < kPerWarp; ++q) {
          const int c = warp + q * kWarps;
          if (c >= width) continue;
          T entry = a(i, c);
          if (c > j) a(i, c) = entry = multiply_add(v, factors[q], entry);
          sums[q] = multiply_add(x, entry, sums[q]);
          if (i == pivot) exchange(j, workers)[c] = entry;
        }
      }
      const T sum = warp_sums(sums);
      if (lane < kPerWarp && warp + lane * kWarps < width) exchange(j, me)[warp + lane * kWarps] = sum;
    }
    grid_barrier();

    const int column = thread_index() % kLeafColumns, summer = thread_index() / kLeafColumns;
    T sum{};
    if (column < width) {
      if (summer == 0) heads[column] = load_fresh(&exchange(j, workers)[column]);
#pragma unroll 8
      for (int block = summer; block < workers; block += kSummers)
        sum += load_fresh(&exchange(j, block)[column]);
    }
    partial[summer][column] = sum;
    __syncthreads();
    if (summer == 0) {
      for (int s = 1; s < kSummers; ++s) sum += partial[s][column];
      dots[column] = sum;
    }
    __syncthreads();

    const Reflector<T> h = make_reflector(heads[j], real(dots[j]));
    const auto v_dot_column = [&](int c) { return c < width ? heads[c] + conj(h.scale) * dots[c] : T{}; };
    if (me < workers) {
#pragma unroll
      for (int q = 0; q < kPerWarp; ++q) factors[q] = -conj(h.tau) * v_dot_column(warp + q * kWarps);
      const T next_factor = -conj(h.tau) * v_dot_column(j + 1);
      for (int i = thread_index(); i < rows; i += kThreads) {
        if (i < pivot) continue;
        const T v = i == pivot ? T(1) : h.scale * a(i, j);
        a(i, j) = i == pivot ? T(h.beta) : v;
        if (j + 1 < width) a(i, j + 1) = multiply_add(v, next_factor, a(i, j + 1));
        // No further step would bring the last row of a wide panel up to date.
        if (j + 1 == op.a.rows) {
          for (int c = j + 2; c < width; ++c) a(i, c) -= conj(h.tau) * v_dot_column(c);
        }
      }
    } else {
      // T[:j, j] = -tau T[:j, :j] V[:, :j]^H v
      const T low = conj(v_dot_column(lane)), high = conj(v_dot_column(lane + kWarp));
#pragma unroll
      for (int q = 0; q < kPerWarp; ++q) {
        const T above = -h.tau * warp_sum(t[q][0] * low + t[q][1] * high);
        const T entry = warp + q * kWarps == j ? h.tau : above;
        if (lane == j) t[q][0] = entry;
        if (lane + kWarp == j) t[q][1] = entry;
      }
    }
  }

  __syncthreads();
  for (int c = warp; c < width; c += kWarps) {
    for (int i = lane; i < rows; i += kWarp) {
      const Index row = own.begin + i;
      if constexpr (kInShared) stored(i, c) = a(i, c);
      op.v(row, c) = row > c ? a(i, c) : T(row == c ? 1 : 0);
    }
  }
  if (me < workers) return;
#pragma unroll
  for (int q = 0; q < kPerWarp; ++q) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int i = warp + q * kWarps, c = lane + half * kWarp;
      if (i < width && c < width) op.t(i, c) = t[q][half];
      if (i < width && c == i) op.taus[i] = t[q][half];
    }
  }
}

}  // namespace

template <class T>
void FactorLeaf<T>::gpu(const Gpu& gpu) const {
  const Index most_workers = lesser(greater(gpu.traits->multiprocessors - 1, 1), kLeafBlocks);
  const Index rows = round_up(greater(ceil_div(a.rows, most_workers), kLeastRows), kWarp);
  const Index bytes = rows * a.columns * kBytes<T>;
  const bool in_shared = bytes + kStaticShared <= gpu.traits->shared_bytes;
  launch(gpu, in_shared ? factor_kernel<T, true> : factor_kernel<T, false>,
         {ceil_div(a.rows, rows) + 1, kThreads, in_shared ? bytes : 0, true}, *this, narrow(rows, "rows"));
}

EIG_INSTANTIATE_GPU(FactorLeaf)

}  // namespace eig::impl
