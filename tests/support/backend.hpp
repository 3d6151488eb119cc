// The backend under test, and host matrices to feed it.
#pragma once

#include <algorithm>
#include <vector>

#include "core/random.hpp"
#include "device/arena.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"

namespace eig::test {

using namespace eig::impl;

#define EIG_TEST_SCALARS float, double, eig::impl::Complex64, eig::impl::Complex128

bool on_gpu();

template <class T>
struct HostMatrix {
  Index rows, columns;
  std::vector<T> entries;

  HostMatrix(Index m, Index n) : rows(m), columns(n), entries(static_cast<std::size_t>(m * n), T{}) {}
  T& operator()(Index i, Index j) { return entries[static_cast<std::size_t>(i + j * rows)]; }
  T operator()(Index i, Index j) const { return entries[static_cast<std::size_t>(i + j * rows)]; }
  [[nodiscard]] Matrix<T> view() const {
    return {const_cast<T*>(entries.data()), rows, columns, greater(rows, 1)};
  }
};

// The real and imaginary parts lie in (-1, 1).
template <class T>
HostMatrix<T> random_matrix(Index rows, Index columns, std::uint64_t seed) {
  HostMatrix<T> a(rows, columns);
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < rows; ++i) {
      const std::uint64_t bits = random_bits(seed, i, j);
      a(i, j) = convert<T>(Complex128(2 * uniform(bits) - 1, 2 * uniform(mix(bits)) - 1));
    }
  }
  return a;
}

template <class T>
HostMatrix<T> random_hermitian(Index n, std::uint64_t seed) {
  HostMatrix<T> a = random_matrix<T>(n, n, seed);
  for (Index j = 0; j < n; ++j) {
    a(j, j) = real(a(j, j));
    for (Index i = 0; i < j; ++i) a(i, j) = conj(a(j, i));
  }
  return a;
}

// Returns max |a - b|, or infinity if either holds a NaN.
template <class T>
double distance(const HostMatrix<T>& a, const HostMatrix<T>& b) {
  expect(a.rows == b.rows && a.columns == b.columns, "compared matrices have one shape");
  double most = 0;
  for (std::size_t k = 0; k < a.entries.size(); ++k) {
    const double d = std::sqrt(abs2(convert<Complex128>(a.entries[k]) - convert<Complex128>(b.entries[k])));
    most = std::isnan(d) ? INFINITY : std::max(most, d);
  }
  return most;
}

template <class T>
void put(Queue& queue, const HostMatrix<T>& from, Matrix<T> to) {
  queue.transfer(from.view(), to);
  queue.synchronize();
}

template <class T>
HostMatrix<T> get(Queue& queue, Matrix<T> from) {
  HostMatrix<T> to(from.rows, from.columns);
  queue.transfer(from, to.view());
  queue.synchronize();
  return to;
}

constexpr Index kUnlimited = Index{1} << 60;

struct OwnMemory {
  DeviceMemory own;
};

// An arena with memory of its own, which is guarded, or which only counts.
struct OwnArena : OwnMemory, Arena {
  OwnArena() : Arena(own, Lifetime::lasting) {}
  explicit OwnArena(Device& device, Index capacity = kUnlimited)
      : OwnMemory{{device, capacity, true}}, Arena(own, Lifetime::lasting) {}
  [[nodiscard]] Index peak_bytes() const { return own.peak_bytes(); }
};

// One device in checked mode, bound to this thread, with a guarded arena.
struct Bench {
  std::unique_ptr<Device> device;
  Queue& queue;
  OwnArena arena;

  explicit Bench(bool gpu = on_gpu())
      : device(gpu ? make_cuda_device(0, 0) : std::move(make_cpu_devices(1, 1).front())),
        queue(device->queue()),
        arena(*device) {
    device->bind();
  }
  ~Bench() { queue.abandon(); }

  template <class T>
  Matrix<T> put(const HostMatrix<T>& from) {
    const Matrix<T> to = arena.matrix<T>(from.rows, from.columns);
    test::put(queue, from, to);
    return to;
  }
  template <class T>
  HostMatrix<T> get(Matrix<T> from) {
    return test::get(queue, from);
  }
};

}  // namespace eig::test
