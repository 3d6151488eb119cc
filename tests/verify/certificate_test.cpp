#include "verify/certificate.hpp"

#include "eigenpairs.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace eig::test {
namespace {

struct Split {
  int ranks;
  Index block_width, slab_width;
};

// Runs the certificate as a solve does, and returns its complaint, or nothing.
template <class T>
std::string complaint(Context& context, const Eigenpairs<T>& pairs, Split setup) {
  const Index n = pairs.a.rows;
  std::deque<OwnArena> arenas;
  for (int r = 0; r < setup.ranks; ++r) arenas.emplace_back(context.device(r));
  try {
    context.run([&](Rank& rank) {
      Arena& arena = arenas[static_cast<std::size_t>(rank.index)];
      const Distribution dist{n, setup.block_width, rank.count, rank.index};
      const LowerTriangle<T> a(arena, dist);
      const Matrix<T> slab = arena.matrix<T>(n, setup.slab_width);
      Certificate<T> certificate(arena, dist, setup.slab_width);
      a.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
        rank.queue.transfer(pairs.a.view().block({columns.begin, n}, columns), block);
      });
      certificate.sample(rank, a);
      certificate.check_spectrum(pairs.values);
      certificate.start_vectors(rank.queue, false);
      const Index slabs = slab.empty() ? 0 : ceil_div(pairs.selected.size(), slab.columns);
      for (Index round = 0; round < ceil_div(slabs, rank.count); ++round) {
        const Range own = pairs.selected.piece(round * rank.count + rank.index, slab.columns);
        const Matrix<T> x = slab.column_range({0, own.size()});
        rank.queue.transfer(pairs.u.view().column_range(own), x);
        certificate.check_slab(rank, own.begin, x);
      }
      certificate.finish(rank, pairs.selected);
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::check_failed) throw;
    return error.what();
  }
  return "";
}

bool mentions(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

TEMPLATE_TEST_CASE("the certificate passes LAPACK's eigenpairs", "", EIG_TEST_SCALARS) {
  using T = TestType;
  for (const int ranks : {1, 3}) {
    const auto context = make_context(checked_ranks(ranks));
    for (const auto& a : {random_hermitian<T>(1, 1), random_hermitian<T>(2, 2), random_hermitian<T>(37, 3),
                          constant_matrix<T>(9, 0, 0), constant_matrix<T>(20, 1, 1)}) {
      Eigenpairs<T> pairs(a);
      const Index n = a.rows;
      for (const Range selected : {Range{0, n}, {n - 1, n}, {n / 3, 2 * n / 3}}) {
        pairs.selected = selected;
        for (const Split setup : {Split{ranks, 3, 7}, {ranks, 64, 64}, {ranks, 5, 0}}) {
          CAPTURE(ranks, n, selected.begin, selected.end, setup.block_width);
          CHECK(complaint(*context, pairs, setup) == "");
        }
      }
    }
  }
}

TEMPLATE_TEST_CASE("the certificate refuses one damaged pair", "", EIG_TEST_SCALARS) {
  using T = TestType;
  Eigenpairs<T> pairs(random_hermitian<T>(30, 1));
  for (const int ranks : {1, 3}) {
    const auto context = make_context(checked_ranks(ranks));
    for (const Range selected : {Range{0, 30}, {10, 25}}) {
      pairs.selected = selected;
      for (const Damage damage : kDamages) {
        const std::string text = complaint(*context, damaged(pairs, damage, 17), {ranks, 8, 6});
        CAPTURE(ranks, selected.begin, damage, text);
        const bool values_are_right = damage == Damage::spoiled_vector || damage == Damage::repeated_vector ||
                                      damage == Damage::nan_in_vector;
        CHECK(mentions(text, values_are_right ? "eigenpair 17 " : "the trace"));
      }
    }
  }
}

TEMPLATE_TEST_CASE("the certificate refuses a vector repeated within a cluster", "", EIG_TEST_SCALARS) {
  using T = TestType;
  Eigenpairs<T> pairs = damaged(Eigenpairs<T>(constant_matrix<T>(30, 1, 1)), Damage::repeated_vector, 16);
  for (const int ranks : {1, 3}) {
    const auto context = make_context(checked_ranks(ranks));
    pairs.selected = {0, 30};
    CHECK(mentions(complaint(*context, pairs, {ranks, 8, 4}), "complete orthonormal basis"));
    pairs.selected = {12, 25};
    CHECK(mentions(complaint(*context, pairs, {ranks, 8, 4}), "orthonormal set"));
  }
}

TEST_CASE("without vectors the certificate tests the trace, the Frobenius norm and the order") {
  const auto context = make_context(checked_ranks(3));
  const Split values_only{3, 4, 0};
  const Eigenpairs<double> pairs(random_hermitian<double>(30, 1));
  CHECK(mentions(complaint(*context, damaged(pairs, Damage::wrong_value, 3), values_only), "the trace"));

  Eigenpairs<double> spread = pairs;
  spread.value(0) -= 1e-10;
  spread.value(29) += 1e-10;
  CHECK(mentions(complaint(*context, spread, values_only), "Frobenius"));

  Eigenpairs<double> swapped = pairs;
  std::swap(swapped.value(4), swapped.value(5));
  CHECK(mentions(complaint(*context, swapped, values_only), "eigenvalue 5 "));
}

TEST_CASE("the certificate's memory grows as n, not as its square") {
  OwnArena counter;
  const Certificate<float> certificate(counter, {100'000, 1024, 1, 0}, 20'000);
  CHECK(counter.peak_bytes() < Index{128} << 20);
}

}  // namespace
}  // namespace eig::test
