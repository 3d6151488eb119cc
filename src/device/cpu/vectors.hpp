// The two loops that CPU kernels spend their time in.
#pragma once

#include <array>

#include "core/views.hpp"

namespace eig::impl {

// Returns x^H y. The separate sums let the compiler vectorize, and keep a long sum's rounding error small.
template <class T>
T dot(Vector<T> x, Vector<T> y) {
  constexpr Index kLanes = 64 / kBytes<T>;
  std::array<T, kLanes> lanes{};
  const Vector<T> sums{lanes.data(), kLanes};
  Index i = 0;
  for (; i + kLanes <= x.size; i += kLanes) {
    for (Index l = 0; l < kLanes; ++l) sums[l] += conj(x[i + l]) * y[i + l];
  }
  T sum{};
  for (; i < x.size; ++i) sum += conj(x[i]) * y[i];
  for (const T lane : lanes) sum += lane;
  return sum;
}

// y += alpha x.
template <class T>
void add_multiple(T alpha, Vector<T> x, Vector<T> y) {
  for (Index i = 0; i < x.size; ++i) y[i] += alpha * x[i];
}

}  // namespace eig::impl
