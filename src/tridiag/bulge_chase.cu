// The chase of a band that is too wide for chase_stations.cu.
//
// A thread block runs one sweep, two steps behind the sweep before it, so the bound is the latency of 2 n
// steps in a row. Sweeps are handed out by ticket: a block only ever waits for one that is already running.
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

// The blocks are read more than once: a thread sums along a row, a warp down a column.
template <class T>
struct WideStep {
  static constexpr int kThreads = kWidestBand, kWarps = kThreads / kWarp;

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

template <class T>
__global__ void __launch_bounds__(WideStep<T>::kThreads, 1) chase_kernel(ChaseSweeps<T> op) {
  __shared__ WideStep<T> step;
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

}  // namespace

template <class T>
void ChaseSweeps<T>::gpu(const Gpu& gpu) const {
  if (chase_at_stations(gpu, *this)) return;
  const Index can_overlap = (band.n() - sweeps.begin) / (2 * band.width()) + 2;
  launch(gpu, chase_kernel<T>,
         {lesser(lesser(can_overlap, gpu.traits->multiprocessors), sweeps.size()), WideStep<T>::kThreads},
         *this);
}

EIG_INSTANTIATE_GPU(ChaseSweeps)

}  // namespace eig::impl
