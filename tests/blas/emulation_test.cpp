#include "blas/emulation.hpp"

#include <complex>
#include <iostream>

#include "support/backend.hpp"
#include "support/catch.hpp"

using namespace eig::test;

namespace {

// Returns the largest error of c = before / 2 - a^H b in a few columns, in roundings of 1.
template <class T>
double error_of(const HostMatrix<T>& c, const HostMatrix<T>& a, const HostMatrix<T>& b,
                const HostMatrix<T>& before) {
  const auto wide = [](T x) { return std::complex<long double>(real(x), imag(x)); };
  double most = 0;
  for (const Index j : {Index{0}, c.columns / 2, c.columns - 1}) {
    for (Index i = 0; i < c.rows; ++i) {
      std::complex<long double> error = wide(c(i, j)) - wide(before(i, j)) / 2.0L;
      for (Index l = 0; l < a.rows; ++l) error += std::conj(wide(a(l, i))) * wide(b(l, j));
      const auto size = static_cast<double>(std::abs(error));
      most = std::isnan(size) ? INFINITY : std::max(most, size);
    }
  }
  return most / kEpsilon<T>;
}

}  // namespace

// The least workspace makes gemm() cut the product along each side. On the CPU that is all that this tests.
TEMPLATE_TEST_CASE("an emulated product is as accurate as a native one, entry by entry", "", double,
                   Complex128) {
  using T = TestType;
  Bench bench;
  if (on_gpu() && !bench.device->traits().can_emulate_fp64) {
    std::cout << "SKIPPED: this cuBLAS or this card cannot emulate FP64\n";
    return;
  }
  const Index m = 1100, n = 1030, k = 1200;
  const int binary_range = GENERATE(0, 200);
  auto a = random_matrix<T>(k, m, 1), b = random_matrix<T>(k, n, 2);
  // The large entries of a meet the small ones of b, so every term counts.
  for (Index l = 0; l < k; ++l) {
    const double scale = std::ldexp(1.0, static_cast<int>(l * binary_range / k));
    for (Index i = 0; i < m; ++i) a(l, i) = a(l, i) * scale;
    for (Index j = 0; j < n; ++j) b(l, j) = b(l, j) * (1 / scale);
  }
  const Matrix<T> left = bench.put(a), right = bench.put(b);
  const HostMatrix<T> before = random_matrix<T>(m, n, 3);
  const Matrix<T> native = bench.put(before), emulated = bench.put(before);
  gemm(bench.queue, -1, adjoint(left), right, 0.5, native);
  bench.queue.emulation = {bench.arena.vector<std::byte>(emulation_bytes(kEmulationTile, kEmulationTile,
                                                                         kEmulationTile, kIsComplex<T>)),
                           true};
  gemm(bench.queue, -1, adjoint(left), right, 0.5, emulated);
  CHECK(error_of(bench.get(emulated), a, b, before) <= 4 * error_of(bench.get(native), a, b, before));

  if (!on_gpu() || binary_range > 0) return;
  // Other bits show that cuBLAS has emulated a product that is not cut.
  const Range part{0, 512};
  gemm(bench.queue, 1, left.block(part, part), right.block(part, part), 0, emulated.block(part, part));
  bench.queue.emulation = {};
  gemm(bench.queue, 1, left.block(part, part), right.block(part, part), 0, native.block(part, part));
  CHECK(distance(bench.get(emulated.block(part, part)), bench.get(native.block(part, part))) > 0);
}
