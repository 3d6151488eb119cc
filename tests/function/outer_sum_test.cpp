// The sum over slabs, and its certificate against a wrong sum.
#include "function/outer_sum.hpp"

#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "verify/eigenpairs.hpp"
#include "verify/function_certificate.hpp"

namespace eig::test {
namespace {

enum class Fault { none, entry, weight };

// Returns the certificate's complaint.
std::string complaint(Fault fault, int ranks) {
  using T = Complex128;
  constexpr Index kOrder = 21, kWidth = 8;
  const HostMatrix<T> u = random_hermitian<T>(kOrder, 1);
  try {
    run_ranks(checked_ranks(ranks), [&](Rank& rank, Arena& arena) {
      Queue& queue = rank.queue;
      const Distribution dist{kOrder, kWidth, rank.count, rank.index};
      const Range own = Range{0, kOrder}.share(rank.index, rank.count);
      const LowerTriangle<T> sum(arena, dist);
      const Matrix<T> x = arena.matrix<T>(kOrder, own.size());
      const Vector<double> weights = arena.vector<double>(own.size());
      std::vector<double> on_host(static_cast<std::size_t>(own.size()), rank.index == 0 ? 2 : -0.5);
      queue.transfer(u.view().column_range(own), x);
      queue.upload(on_host, weights);
      sum.clear(queue);

      FunctionCertificate<T> certificate(arena, dist, kOrder);
      certificate.start(queue);
      certificate.add_slab(queue, x, weights, on_host);
      if (fault == Fault::weight) on_host[2] *= 1 + 1e-10;
      queue.upload(on_host, weights);
      OuterSum<T>(arena, dist, kOrder).add(rank, x, weights, sum);
      if (fault == Fault::entry && dist.holds(1))
        queue.run<verify::Scale<T>>(sum.block(1).block({10, 11}, {3, 4}), 1 + 1e-9);
      certificate.finish(rank, sum);
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::check_failed) throw;
    return error.what();
  }
  return "";
}

TEST_CASE("the certificate of a function notices one wrong entry or weight") {
  const int ranks = GENERATE(1, 2);
  CHECK(complaint(Fault::none, ranks).empty());
  for (const Fault fault : {Fault::entry, Fault::weight})
    CHECK(complaint(fault, ranks).find("function of the matrix") != std::string::npos);
}

}  // namespace
}  // namespace eig::test
