// The vector steps between two products. Latency is the bound, so every block takes the whole inner product
// for itself, which saves a launch, and then writes one row a thread.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "tridiag/one_stage.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

namespace {

constexpr int kThreads = 1024;

__device__ Index own_row() { return Index{blockIdx.x} * kThreads + thread_index(); }

template <class T>
__device__ Real<T> real_dot(Vector<T> x, Vector<T> y) {
  Real<T> sum = 0;
#pragma unroll 4
  for (Index i = thread_index(); i < x.size; i += kThreads) sum += real(conj(x[i]) * y[i]);
  return block_sum(sum);
}

template <class T>
__global__ void __launch_bounds__(kThreads) form_kernel(FormReflector<T> op) {
  const Reflector<T> h = make_reflector(op.x[0], real_dot(op.x.from(1), op.x.from(1)));
  const Index i = own_row();
  if (i < op.x.size) op.message[i] = i == 0 ? T(1) : h.scale * op.x[i];
  if (i != 0) return;
  op.message[op.x.size] = h.tau;
  op.message[op.x.size + 1] = h.beta;
}

template <class T>
__global__ void __launch_bounds__(kThreads) finish_kernel(FinishColumn<T> op) {
  const Real<T> v_dot_y = real_dot(op.y, op.message);
  if (own_row() < op.y.size) op.finish_row(own_row(), v_dot_y);
}

}  // namespace

template <class T>
void FormReflector<T>::gpu(const Gpu& gpu) const {
  launch(gpu, form_kernel<T>, {ceil_div(x.size, kThreads), kThreads}, *this);
}

template <class T>
void FinishColumn<T>::gpu(const Gpu& gpu) const {
  launch(gpu, finish_kernel<T>, {ceil_div(y.size, kThreads), kThreads}, *this);
}

EIG_INSTANTIATE_GPU(FormReflector)
EIG_INSTANTIATE_GPU(FinishColumn)

}  // namespace eig::impl
