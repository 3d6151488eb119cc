// The leaf kernel against its twin, and the certificate against faults in each stage.
#include "blas/triangular.hpp"
#include "generalized/back_substitution.hpp"
#include "generalized/cholesky.hpp"
#include "generalized/factor_square.hpp"
#include "generalized/standard_form.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "verify/eigenpairs.hpp"
#include "verify/generalized_certificate.hpp"

namespace eig::test {
namespace {

template <class T>
HostMatrix<T> definite_matrix(Index n) {
  HostMatrix<T> b = random_hermitian<T>(n, 2);
  for (Index i = 0; i < n; ++i) b(i, i) += convert<T>(3 * std::sqrt(static_cast<double>(n)));
  return b;
}

TEMPLATE_TEST_CASE("a diagonal block's Cholesky factor is LAPACK's", "", EIG_TEST_SCALARS) {
  using T = TestType;
  Bench bench;
  const Vector<int> minor = bench.arena.vector<int>(1);
  for (const int n : {1, 31, 32, 100}) {
    HostMatrix<T> b = definite_matrix<T>(n), l = b;
    const auto potrf = by_type<T>(LAPACKE_spotrf, LAPACKE_dpotrf, LAPACKE_cpotrf, LAPACKE_zpotrf);
    REQUIRE(potrf(LAPACK_COL_MAJOR, 'L', n, l.entries.data(), n) == 0);
    for (Index j = 1; j < n; ++j) std::fill_n(&l(0, j), j, T{});

    const Matrix<T> sound = bench.put(b);
    fill(bench.queue, minor, 0);
    factor_square(bench.queue, sound, 1000, minor);
    CHECK(distance(bench.get(sound), l) < 100 * kEpsilon<T>);
    CHECK(bench.queue.download(minor).front() == 0);

    b(n * 2 / 3, n * 2 / 3) = T{};
    factor_square(bench.queue, bench.put(b), 1000, minor);
    CHECK(bench.queue.download(minor).front() == 1000 + n * 2 / 3 + 1);
  }
}

enum class Fault { none, factor, standard_form, value, vector, length };

// Runs the stages as a solve does, with LAPACK for the standard problem. Returns the certificate's complaint.
std::string complaint(Form form, Fault fault, int ranks) {
  using T = Complex128;
  constexpr Index kOrder = 21, kWidth = 8;
  constexpr double kError = 1e-10;
  const HostMatrix<T> host_a = random_hermitian<T>(kOrder, 1), host_b = definite_matrix<T>(kOrder);
  try {
    run_ranks(checked_ranks(ranks), [&](Rank& rank, Arena& arena) {
      Queue& queue = rank.queue;
      const Distribution dist{kOrder, kWidth, rank.count, rank.index};
      const LowerTriangle<T> a(arena, dist), b(arena, dist);
      a.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
        queue.transfer(host_a.view().block({columns.begin, kOrder}, columns), block);
        queue.transfer(host_b.view().block({columns.begin, kOrder}, columns), b.part(columns.begin, columns));
      });
      const auto spoil = [&](Fault when, Matrix<T> part) {
        if (fault == when && rank.index == 0) queue.run<verify::Scale<T>>(part, 1 + kError);
      };
      const auto corner = [&](const LowerTriangle<T>& m) {
        return dist.holds(0) ? m.block(0).rows_from(kWidth) : Matrix<T>{};
      };

      GeneralizedCertificate<T> certificate(arena, dist, form, kOrder);
      certificate.sample_metric(rank, b);
      certificate.sample(rank, a, b, {});
      Cholesky<T>(arena, dist).factor(rank, b);
      spoil(Fault::factor, corner(b));
      certificate.check_factor(rank, b);
      StandardForm<T>(arena, dist, form).reduce(rank, b, a);
      spoil(Fault::standard_form, corner(a));
      certificate.sample_reduced(rank, b, a, 0);

      HostMatrix<T> c(kOrder, kOrder);
      const SharedPanel<T> panel(arena, dist);
      for (Index k = 0; k < dist.blocks(); ++k) {
        queue.transfer(panel.share(rank, a, k), c.view().block({k * kWidth, kOrder}, dist.columns(k)));
      }
      queue.synchronize();
      Eigenpairs<T> pairs(c);
      if (fault == Fault::value) pairs.value(3) += kError * pairs.norm2();
      certificate.check_spectrum(pairs.values);

      const Range own = Range{0, kOrder}.share(rank.index, rank.count);
      const Matrix<T> x = arena.matrix<T>(kOrder, own.size());
      queue.transfer(pairs.u.view().column_range(own), x);
      queue.synchronize();
      certificate.sample_slab(queue, x);
      BackSubstitution<T>(arena, dist, form, kOrder).apply(rank, b, x);
      certificate.measure_slab(queue, x);
      spoil(Fault::vector, x.block({0, 10}, {3, 4}));
      spoil(Fault::length, x.column_range({3, 4}));
      certificate.check_slab(rank, own.begin, x);
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::check_failed) throw;
    return error.what();
  }
  return "";
}

TEST_CASE("the certificate of a generalized problem names the stage that went wrong") {
  const Form form = GENERATE(Form::ax_lambda_bx, Form::abx_lambda_x, Form::bax_lambda_x);
  const int ranks = GENERATE(1, 2);
  CHECK(complaint(form, Fault::none, ranks).empty());
  for (const auto& expected : {std::pair{Fault::factor, "Cholesky factor"},
                               {Fault::standard_form, "standard form"},
                               {Fault::value, "generalized residual of eigenpair 3 "},
                               {Fault::vector, "generalized residual of eigenpair 3 "},
                               {Fault::length, "normalization of eigenpair 3 "}}) {
    const std::string text = complaint(form, expected.first, ranks);
    CAPTURE(form, ranks, text, expected.second);
    CHECK(text.find(expected.second) != std::string::npos);
  }
}

}  // namespace
}  // namespace eig::test
