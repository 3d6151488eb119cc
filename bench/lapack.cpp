#include "lapack.hpp"

#include <chrono>
#include <complex>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <cblas.h>
#include <lapacke.h>

#include "core/error.hpp"
#include "io/host_array.hpp"

namespace eig::bench {

using namespace impl;

namespace {

// Returns the workspace for the blocked forms of the reduction and the back-transformation.
Index blocking_room(Index n) { return 64 * (n + 65); }

// LAPACK's own query is not used: it overflows, and a float rounds it down.
Index real_workspace(Index n, bool vectors) {
  return 1 + 6 * n + (vectors ? 2 * n * n : 0) + blocking_room(n);
}
Index complex_workspace(Index n, bool vectors) { return 2 * n + (vectors ? n * n : 0) + blocking_room(n); }

template <class T, class Single, class Double>
auto by_width(Single single, Double twice) {
  if constexpr (io::is_single(io::kPrecision<T>)) {
    return single;
  } else {
    return twice;
  }
}

}  // namespace

void require_lapack_size(Index n, bool vectors) {
  constexpr Index kLargest = std::numeric_limits<int>::max();
  if (n > kLargest || real_workspace(n, vectors) > kLargest) {
    fail(ErrorCode::invalid_argument, "--lapack cannot take N = ", n,
         ": LAPACK's workspace size does not fit its 32-bit integer");
  }
}

template <Scalar T>
PeerResult solve_with_lapack(const Generator<T>& generator, const Generator<T>* metric, Form form,
                             bool vectors) {
  using R = io::RealOf<T>;
  constexpr bool kComplex = io::is_complex(io::kPrecision<T>);
  const Index n = generator.size();
  const io::HostArray<T> a({n, n}, "LAPACK's matrix");
  generator.fill({a.data(), 0, 0, n, n, a.ld()});
  const io::HostArray<T> b({n, metric != nullptr ? n : 0}, "LAPACK's metric");
  if (metric != nullptr) metric->fill({b.data(), 0, 0, n, n, b.ld()});
  const Index reals = real_workspace(n, vectors), complexes = kComplex ? complex_workspace(n, vectors) : 0;
  const io::HostArray<T> work({complexes + (kComplex ? ceil_div(reals, 2) : reals), 1}, "LAPACK's workspace");
  std::vector<R> values(static_cast<std::size_t>(n));
  std::vector<int> integers(static_cast<std::size_t>(3 + 5 * n));
  const char job = vectors ? 'V' : 'N', part = generator.triangle() == Triangle::lower ? 'L' : 'U';
  const int order = narrow(n, "n"), ld = narrow(a.ld(), "lda"),
            liwork = narrow(std::ssize(integers), "liwork");

  const auto start = std::chrono::steady_clock::now();
  const auto call = [&](auto standard, auto generalized, auto... workspace) {
    if (metric == nullptr)
      return standard(LAPACK_COL_MAJOR, job, part, order, a.data(), ld, values.data(), workspace...);
    return generalized(LAPACK_COL_MAJOR, static_cast<int>(form), job, part, order, a.data(), ld, b.data(), ld,
                       values.data(), workspace...);
  };
  int info = 0;
  if constexpr (kComplex) {
    info =
        call(by_width<T>(LAPACKE_cheevd_work, LAPACKE_zheevd_work),
             by_width<T>(LAPACKE_chegvd_work, LAPACKE_zhegvd_work), work.data(), narrow(complexes, "lwork"),
             reinterpret_cast<R*>(work.data() + complexes), narrow(reals, "lrwork"), integers.data(), liwork);
  } else {
    info = call(by_width<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work),
                by_width<T>(LAPACKE_ssygvd_work, LAPACKE_dsygvd_work), work.data(), narrow(reals, "lwork"),
                integers.data(), liwork);
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (info != 0) fail(ErrorCode::no_convergence, "LAPACK returned info = ", info);
  return {{values.begin(), values.end()}, time.count()};
}

std::string describe_lapack() {
  return concatenate("OpenBLAS, ", openblas_get_corename(),
                     " kernels, threads: ", openblas_get_num_threads());
}

#define EIG_LAPACK_FOR(T) \
  template PeerResult solve_with_lapack(const Generator<T>&, const Generator<T>*, Form, bool);
EIG_LAPACK_FOR(float)
EIG_LAPACK_FOR(double)
EIG_LAPACK_FOR(std::complex<float>)
EIG_LAPACK_FOR(std::complex<double>)

}  // namespace eig::bench
