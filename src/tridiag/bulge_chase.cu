// A thread block runs one sweep, two steps behind the sweep before it, so the bound is the latency of 2 n
// steps in a row. Sweeps are handed out by ticket: a block only ever waits for one that is already running.
// The band stays in L2.
//
// A step takes the block e beside the diagonal and the block d on it:
//   e = e H_before;   H from the first column of e;   e = H^H e;   d = H^H d H.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "tridiag/bulge_chase.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

namespace {

constexpr int kFinished = 1 << 30;

// This step serves a band up to 32 or 64 wide. Both blocks stay in registers: a warp has 8 columns, and lane
// l has row l and, in the wider band, row l + 32.
template <class T, int kWidth>
struct NarrowStep {
  static constexpr int kColumns = 8, kWarps = kWidth / kColumns, kRows = kWidth / kWarp;
  static constexpr int kThreads = kWarps * kWarp,
                       kPerMultiprocessor = (sizeof(T) == 16 ? 1 : 2) * (kRows == 1 ? 3 : 1);

  T v[kWidth], tau, row_sums[kWarps][kWidth], column_sums[kWidth];

  __device__ __forceinline__ T sum_of_row(int i) const {
    T sum = row_sums[0][i];
#pragma unroll
    for (int w = 1; w < kWarps; ++w) sum += row_sums[w][i];
    return sum;
  }

  __device__ __forceinline__ void run(const ChaseSweeps<T>& op, Index sweep, Index top) {
    const int lane = lane_index(), warp = warp_index(), left = warp * kColumns;
    const Matrix<T> beside = op.beside(sweep, top);
    const int rows = static_cast<int>(beside.rows), columns = static_cast<int>(beside.columns);
    const int ld = static_cast<int>(beside.ld);
    T* const e_at = beside.at(lane, left);
    T* const d_at = beside.at(lane, columns + left);
    const auto in_e = [&](int r, int c) { return lane + r * kWarp < rows && left + c < columns; };
    const auto in_d = [&](int r, int c) { return lane + r * kWarp < rows && lane + r * kWarp >= left + c; };

    T e[kRows][kColumns], d[kRows][kColumns];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) e[r][c] = in_e(r, c) ? load_fresh(e_at + r * kWarp + c * ld) : T{};
    }
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) d[r][c] = in_d(r, c) ? load_fresh(d_at + r * kWarp + c * ld) : T{};
    }

    if (top != sweep) {
      T before[kColumns];
      const T tau_before = tau;
#pragma unroll
      for (int c = 0; c < kColumns; ++c) before[c] = v[left + c];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        T sum{};
#pragma unroll
        for (int c = 0; c < kColumns; ++c) sum = multiply_add(e[r][c], before[c], sum);
        row_sums[warp][lane + r * kWarp] = sum;
      }
      __syncthreads();
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const T factor = -tau_before * sum_of_row(lane + r * kWarp);
#pragma unroll
        for (int c = 0; c < kColumns; ++c) e[r][c] = multiply_add(factor, conj(before[c]), e[r][c]);
      }
    }

    if (warp == 0) {
      const Real<T> squares =
          warp_sum((lane == 0 ? 0 : abs2(e[0][0])) + (kRows > 1 ? abs2(e[kRows - 1][0]) : 0));
      const Reflector<T> h = make_reflector(from_lane(e[0][0], 0), squares);
      v[lane] = lane == 0 ? T(1) : h.scale * e[0][0];
      if (lane == 0) tau = h.tau;
      e[0][0] = lane == 0 ? h.beta : 0;
      if constexpr (kRows > 1) {
        v[lane + kWarp] = h.scale * e[1][0];
        e[1][0] = T{};
      }
    }
    __syncthreads();

    // The column sums give v^H e and the upper triangle's part of d v. The row sums give the rest.
    const T t = tau, mine[2] = {v[lane], kRows > 1 ? v[kWidth - kWarp + lane] : T{}};
    T down[2 * kColumns] = {}, along[2] = {};
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        down[c] = multiply_add(conj(mine[r]), e[r][c], down[c]);
        along[r] = multiply_add(d[r][c], v[left + c], along[r]);
        if (lane + r * kWarp > left + c)
          down[kColumns + c] = multiply_add(conj(d[r][c]), mine[r], down[kColumns + c]);
      }
    }
    const T sum_down = warp_sums(down);
    if (lane / kColumns == 1) column_sums[left + lane - kColumns] = sum_down;
    row_sums[warp][lane] = along[0];
    if constexpr (kRows > 1) row_sums[warp][lane + kWarp] = along[1];

    const T e_factor = left + lane == 0 ? T{} : -conj(t) * sum_down;
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const T factor = from_lane(e_factor, c);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (in_e(r, c)) e_at[r * kWarp + c * ld] = multiply_add(mine[r], factor, e[r][c]);
      }
    }
    if (warp >= kWarps - kRows && thread_index() % kWidth < rows) {
      op.keep(sweep, top, thread_index() % kWidth, t, v[thread_index() % kWidth]);
    }
    __syncthreads();

    T w[2] = {};
#pragma unroll
    for (int r = 0; r < kRows; ++r) w[r] = column_sums[lane + r * kWarp] + sum_of_row(lane + r * kWarp);
    const Real<T> half = abs2(t) * warp_sum(real(conj(mine[0]) * w[0] + conj(mine[1]) * w[1])) / 2;
#pragma unroll
    for (int r = 0; r < kRows; ++r) w[r] = t * w[r] - half * mine[r];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const T w_column = conj(from_lane(left < kWarp ? w[0] : w[1], (left + c) % kWarp));
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const T entry = multiply_add(-mine[r], w_column, multiply_add(-w[r], conj(v[left + c]), d[r][c]));
        if (in_d(r, c)) d_at[r * kWarp + c * ld] = lane + r * kWarp == left + c ? T(real(entry)) : entry;
      }
    }
  }
};

// A step for any band. The blocks are read more than once: a thread sums along a row, a warp down a column.
template <class T>
struct WideStep {
  static constexpr int kThreads = kWidestBand, kWarps = kThreads / kWarp, kPerMultiprocessor = 1;

  T v[kWidestBand], before[kWidestBand], w[kWidestBand], tau, head;

  __device__ void run(const ChaseSweeps<T>& op, Index sweep, Index top) {
    const int row = thread_index(), lane = lane_index();
    const Matrix<T> e = op.beside(sweep, top), d = op.band.block(op.step_rows(top), op.step_rows(top));
    const bool inside = row < e.rows;

    // e H_before = e + w before^H
    T sum{};
    before[row] = top == sweep ? T{} : v[row];
    __syncthreads();
    if (inside && top != sweep) {
#pragma unroll 8
      for (Index c = 0; c < e.columns; ++c) sum = multiply_add(load_fresh(e.at(row, c)), before[c], sum);
      sum = -tau * sum;
    }
    w[row] = sum;
    const auto turned = [&](Index i, Index c) {
      return multiply_add(w[i], conj(before[c]), load_fresh(e.at(i, c)));
    };

    const T x = inside ? turned(row, 0) : T{};
    if (row == 0) head = x;
    const Real<T> squares = block_sum(row == 0 ? 0 : abs2(x));
    const Reflector<T> h = make_reflector(head, squares);
    v[row] = row == 0 ? T(1) : h.scale * x;
    if (row == 0) tau = h.tau;
    if (inside) {
      e(row, 0) = row == 0 ? h.beta : 0;
      op.keep(sweep, top, row, h.tau, v[row]);
    }
    __syncthreads();

    for (Index c = 1 + warp_index(); c < e.columns; c += kWarps) {
      T down{};
#pragma unroll 4
      for (Index i = lane; i < e.rows; i += kWarp) down = multiply_add(conj(v[i]), turned(i, c), down);
      const T factor = -conj(h.tau) * warp_sum(down);
#pragma unroll 4
      for (Index i = lane; i < e.rows; i += kWarp) e(i, c) = multiply_add(v[i], factor, turned(i, c));
    }
    __syncthreads();

    for (Index c = warp_index(); c < d.columns; c += kWarps) {
      T down{};
#pragma unroll 4
      for (Index i = c + 1 + lane; i < d.rows; i += kWarp)
        down = multiply_add(conj(load_fresh(d.at(i, c))), v[i], down);
      down = warp_sum(down);
      if (lane == 0) w[c] = down;
    }
    __syncthreads();
    sum = T{};
    if (inside) {
      sum = w[row];
#pragma unroll 8
      for (Index c = 0; c <= row; ++c) sum = multiply_add(load_fresh(d.at(row, c)), v[c], sum);
    }
    const Real<T> half = abs2(h.tau) * block_sum(real(conj(v[row]) * sum)) / 2;
    w[row] = h.tau * sum - half * v[row];
    __syncthreads();
    for (Index c = warp_index(); c < d.columns; c += kWarps) {
#pragma unroll 4
      for (Index i = c + lane; i < d.rows; i += kWarp) {
        const T entry = load_fresh(d.at(i, c)) - v[i] * conj(w[c]) - w[i] * conj(v[c]);
        d(i, c) = i == c ? T(real(entry)) : entry;
      }
    }
  }
};

template <class T, class Step>
__global__ void __launch_bounds__(Step::kThreads, Step::kPerMultiprocessor) chase_kernel(ChaseSweeps<T> op) {
  __shared__ Step step;
  __shared__ int ticket;
  const Index n = op.band.n(), b = op.band.width();
  // One thread reports progress while another, in another warp, watches the sweep before.
  const bool reporter = thread_index() == 0, watcher = thread_index() == kWarp;
  for (;;) {
    if (reporter) ticket = atomicAdd(&op.progress[op.sweeps.size()], 1);
    __syncthreads();
    const int k = ticket;
    if (k >= op.sweeps.size()) return;
    const Index sweep = op.sweeps.begin + k;
    int done = 0, done_before = k == 0 ? kFinished : 0;
    for (Index top = sweep; top < n; top += b) {
      if (watcher && done_before < done + 2) done_before = await(op.progress[k - 1], done + 2);
      __syncthreads();
      step.run(op, sweep, top);
      __syncthreads();
      ++done;
      if (reporter) publish(op.progress[k], top + b < n ? done : kFinished);
    }
  }
}

template <class T, class Step>
void launch_chase(const Gpu& gpu, const ChaseSweeps<T>& op) {
  const Index can_overlap = (op.band.n() - op.sweeps.begin) / (2 * op.band.width()) + 2;
  const Index can_run = Index{gpu.traits->multiprocessors} * Step::kPerMultiprocessor;
  launch(gpu, chase_kernel<T, Step>, {lesser(lesser(can_overlap, can_run), op.sweeps.size()), Step::kThreads},
         op);
}

}  // namespace

template <class T>
void ChaseSweeps<T>::gpu(const Gpu& gpu) const {
  if (band.width() <= 32) {
    launch_chase<T, NarrowStep<T, 32>>(gpu, *this);
  } else if (band.width() <= 64) {
    launch_chase<T, NarrowStep<T, 64>>(gpu, *this);
  } else {
    launch_chase<T, WideStep<T>>(gpu, *this);
  }
}

EIG_INSTANTIATE_GPU(ChaseSweeps)

}  // namespace eig::impl
