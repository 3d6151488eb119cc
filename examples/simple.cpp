// The simple call, on the second-difference matrix tridiag(-1, 2, -1).
#include <cmath>
#include <cstdio>
#include <eig/eig.hpp>
#include <numbers>
#include <vector>

int main() {
  constexpr std::size_t n = 500;
  std::vector<double> a(n * n);  // Column-major. Only the lower triangle is read.
  for (std::size_t j = 0; j < n; ++j) {
    a[j + j * n] = 2;
    if (j + 1 < n) a[j + 1 + j * n] = -1;
  }

  try {
    const eig::Result result = eig::eigh(a.data(), n);  // Column j of `a` is now eigenvector j.

    const double lowest = result.values().front();
    const double exact = 2 - 2 * std::cos(std::numbers::pi / (n + 1));
    std::printf("lowest eigenvalue %.12e, exactly %.12e, in %.3f s\n", lowest, exact, result.seconds());
    return std::abs(lowest - exact) < 1e-12 ? 0 : 1;
  } catch (const eig::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
