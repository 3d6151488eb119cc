#include "verify/full_check.hpp"

#include <array>

#include "eigenpairs.hpp"
#include "support/access.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "verify/operations.hpp"

namespace eig::test {
namespace {

struct Setup {
  Index budget = kUnlimited;
  bool upper = false, wide = true, knows_norm = true, resident = false;
  Index deriving_width = 0;  // If it is not 0, the pairs are derived, in rounds of two blocks this wide.
  double tolerance = kCheckTolerance;
  Index* entries_read = nullptr;  // It counts those of A.
};

std::array<double, 4> figures(const Accuracy& x) {
  return {x.residual, x.orthogonality, x.worst_pair, x.worst_overlap};
}

// A comes from a callback that puts NaN wherever the check must not look, and U from an array.
template <class T>
Accuracy check(Context& context, const Eigenpairs<T>& pairs, Setup setup = {}) {
  const Index n = pairs.a.rows;
  const int ranks = context.local_ranks();
  CheckShape shape =
      fit_check<T>({.n = n, .m = pairs.selected.size(), .ranks = ranks, .wide = setup.wide}, setup.budget);
  if (setup.deriving_width > 0) {
    shape.block_width = setup.deriving_width;
    shape.panel_blocks = 2;
    shape.derives_pairs = true;
  }
  const auto fill_block = [&](Index row, Index column, Matrix<T> block, auto /*values*/) {
    if (setup.entries_read != nullptr) *setup.entries_read += block.rows * block.columns;
    for (Index j = column; j < column + block.columns; ++j) {
      for (Index i = row; i < row + block.rows; ++i) {
        T entry = (i < j) == setup.upper ? pairs.a(i, j) : convert<T>(NAN);
        if (i == j) entry = from_parts<T>(real(pairs.a(i, j)), NAN);
        block(i - row, j - column) = entry;
      }
    }
  };
  std::deque<OwnArena> arenas, callers_arenas;
  std::deque<PinnedRing> rings;
  for (int r = 0; r < ranks; ++r) {
    arenas.emplace_back(context.device(r), check_bytes<T>(shape));
    callers_arenas.emplace_back(context.device(r));
    rings.emplace_back(context.device(r), 1 << 16, 1);
  }
  const std::vector<double> values(pairs.values.begin() + pairs.selected.begin,
                                   pairs.values.begin() + pairs.selected.end);
  std::vector<Accuracy> found(static_cast<std::size_t>(ranks));
  context.run([&](Rank& rank) {
    const auto r = static_cast<std::size_t>(rank.index);
    MatrixAccess a = open_callback<T>(rings[r], fill_block, n, setup.upper);
    MatrixAccess on_host = open_array(pairs.u.view().column_range(pairs.selected), &rings[r]);
    const Matrix<T> resident = callers_arenas[r].matrix<T>(n, setup.resident ? shape.m : 0);
    on_host.read(rank, 0, 0, resident);
    MatrixAccess on_device = open_array(resident);
    MatrixAccess& u = setup.resident ? on_device : on_host;
    found[r] = FullCheck<T>(arenas[r], shape)
                   .run(rank, a, u, values, setup.knows_norm ? std::optional(pairs.norm2()) : std::nullopt,
                        setup.tolerance);
  });
  for (const Accuracy& other : found) {
    CHECK(other.ok == found.front().ok);
    if (other.ok) CHECK(figures(other) == figures(found.front()));
  }
  return found.front();
}

// The formulas, entry by entry.
template <class T>
Accuracy naive(const Eigenpairs<T>& pairs) {
  const Index n = pairs.a.rows;
  const Range all{0, n}, selected = pairs.selected;
  const auto a = [&](Index i, Index j) { return convert<Complex128>(pairs.a(i, j)); };
  const auto u = [&](Index i, Index j) { return convert<Complex128>(pairs.u(i, j)); };
  const auto us = [&](Index i, Index j) { return u(i, j) * pairs.values[static_cast<std::size_t>(j)]; };
  const auto sum = [](Range range, auto term) {
    decltype(term(0)) total{};
    for (Index k = range.begin; k < range.end; ++k) total += term(k);
    return total;
  };
  const auto most = [](Range range, auto term) {
    double found = 0;
    for (Index k = range.begin; k < range.end; ++k) found = std::max(found, term(k));
    return found;
  };
  const auto norm1 = [&](Range rows, Range columns, auto entry) {
    return most(columns,
                [&](Index j) { return sum(rows, [&](Index i) { return std::sqrt(abs2(entry(i, j))); }); });
  };
  const auto pair = [&](Index i, Index j) {
    return sum(all, [&](Index k) { return a(i, k) * u(k, j); }) - us(i, j);
  };
  const auto remainder = [&](Index i, Index j) {
    return a(i, j) - sum(all, [&](Index k) { return us(i, k) * conj(u(j, k)); });
  };
  const auto overlap = [&](Index i, Index j) {
    return sum(all, [&](Index k) { return conj(u(k, i)) * u(k, j); }) - Complex128(i == j ? 1 : 0);
  };
  const auto pair_squares = [&](Index j) { return sum(all, [&](Index i) { return abs2(pair(i, j)); }); };
  const auto overlap_square = [&](Index j) {
    return most(selected, [&](Index i) { return abs2(overlap(i, j)); });
  };
  const double residual = selected.size() == n ? norm1(all, all, remainder) : norm1(all, selected, pair);
  return {.residual = residual / (static_cast<double>(n) * norm1(all, all, a)),
          .orthogonality = norm1(selected, selected, overlap) / static_cast<double>(n),
          .worst_pair = std::sqrt(most(selected, pair_squares)) / pairs.norm2(),
          .worst_overlap = std::sqrt(most(selected, overlap_square))};
}

void check_close(const Accuracy& found, const Accuracy& expected, double rounding) {
  for (std::size_t k = 0; k < 4; ++k) {
    CAPTURE(k, figures(found)[k], figures(expected)[k]);
    CHECK(std::abs(figures(found)[k] - figures(expected)[k]) <= rounding);
  }
}

// FileBudget for blocks a few columns wide, so that there are several rounds.
template <class T>
Index tight_budget(Index n) {
  return check_bytes<T>({.n = n, .m = n, .block_width = 4, .panel_blocks = 2});
}

TEMPLATE_TEST_CASE("the full check's figures are those of the formulas", "", EIG_TEST_SCALARS) {
  using T = TestType;
  for (const int ranks : {1, 3}) {
    const auto context = make_context(checked_ranks(ranks));
    for (const Index n : {1, 2, 31}) {
      Eigenpairs<T> pairs(random_hermitian<T>(n, 1));
      for (const Range selected : {Range{0, n}, {n / 3, n - n / 2}}) {
        pairs.selected = selected;
        // Errors far above rounding, in every entry, show a block that is missed or counted twice.
        Eigenpairs<T> noisy = pairs;
        const auto noise = random_matrix<T>(n, n, 2);
        for (std::size_t k = 0; k < noise.entries.size(); ++k) noisy.u.entries[k] += noise.entries[k] / 64;
        for (const Setup setup : {Setup{},
                                  {.budget = tight_budget<T>(n), .upper = true},
                                  {.budget = tight_budget<T>(n), .wide = false, .resident = true}}) {
          CAPTURE(ranks, n, selected.begin, selected.end, setup.budget, setup.upper, setup.wide);
          const double rounding = 8 * (setup.wide ? kEpsilon<double> : kEpsilon<T>);
          const Accuracy of_lapack = check(*context, pairs, setup), of_noisy = check(*context, noisy, setup);
          CHECK(of_lapack.ok);
          CHECK_FALSE(of_noisy.ok);
          check_close(of_lapack, naive(pairs), rounding);
          check_close(of_noisy, naive(noisy), rounding);
        }
      }
    }
  }
}

TEMPLATE_TEST_CASE("derived residuals are those of the formula, and need no second read of A", "",
                   EIG_TEST_SCALARS) {
  using T = TestType;
  for (const int ranks : {1, 3}) {
    const auto context = make_context(checked_ranks(ranks));
    for (const Index n : {1, 31}) {
      const Eigenpairs<T> pairs(random_hermitian<T>(n, 1));
      const auto noise = random_matrix<T>(n, 1, 2);
      // Each column in turn is the worst, by an error that is far above rounding and far below 1.
      for (Index j = 0; j < n; j += 5) {
        Eigenpairs<T> noisy = pairs;
        for (Index i = 0; i < n; ++i) noisy.u(i, j) += noise(i, 0) / 8192;
        noisy.value(j) += pairs.norm2() / 8192;
        CAPTURE(ranks, n, j);
        Index read = 0;
        const Accuracy expected = naive(noisy);
        const Accuracy found = check(
            *context, noisy,
            {.upper = j % 2 == 1, .deriving_width = 4, .tolerance = 1 / kEpsilon<T>, .entries_read = &read});
        CHECK(read == n * n);
        CHECK(std::abs(found.worst_pair / expected.worst_pair - 1) < 0x1p-6);
        check_close({found.residual, found.orthogonality, expected.worst_pair, found.worst_overlap}, expected,
                    8 * kEpsilon<double>);

        // A result that fails gets the figures of the product A U.
        const Accuracy refused = check(*context, noisy, {.deriving_width = 4, .tolerance = 1});
        CHECK_FALSE(refused.ok);
        check_close(refused, expected, 8 * kEpsilon<double>);
      }
      Index read = 0;
      CHECK(check(*context, pairs, {.deriving_width = 4, .entries_read = &read}).ok);
      CHECK(read == n * n);
    }
  }
}

TEMPLATE_TEST_CASE("the full check refuses one damaged pair", "", EIG_TEST_SCALARS) {
  using T = TestType;
  Eigenpairs<T> pairs(random_hermitian<T>(30, 1));
  for (const int ranks : {1, 3}) {
    const auto context = make_context(checked_ranks(ranks));
    for (const Range selected : {Range{0, 30}, {10, 25}}) {
      pairs.selected = selected;
      CHECK(check(*context, pairs, {.knows_norm = false}).ok);
      for (const Damage damage : kDamages) {
        CAPTURE(ranks, selected.begin, damage);
        CHECK_FALSE(check(*context, damaged(pairs, damage, 17), {.knows_norm = false}).ok);
        if (selected.begin == 0)
          CHECK_FALSE(check(*context, damaged(pairs, damage, 17), {.deriving_width = 7}).ok);
      }
    }
  }
}

TEMPLATE_TEST_CASE("the full check works at both ends of the range", "", float, Complex128) {
  using T = TestType;
  using Limits = std::numeric_limits<Real<T>>;
  const auto context = make_context(checked_ranks(2));
  constexpr Index kOrder = 12;
  for (const Real<T> scale : {Limits::max() / 8, Limits::min() / 16}) {
    auto a = random_hermitian<T>(kOrder, 1);
    for (T& entry : a.entries) entry = entry * scale;
    const Eigenpairs<T> pairs(a);
    for (const Setup setup : {Setup{.budget = 0}, {.budget = 0, .wide = false}, {.deriving_width = 5}}) {
      CAPTURE(scale, setup.wide, setup.deriving_width);
      CHECK(check(*context, pairs, setup).ok);
      CHECK_FALSE(check(*context, damaged(pairs, Damage::repeated_vector, 5), setup).ok);
      CHECK_FALSE(check(*context, damaged(pairs, Damage::wrong_value, 5), setup).ok);
    }
  }
  CHECK(check(*context, Eigenpairs<T>(constant_matrix<T>(kOrder, 0, 0))).ok);
}

TEST_CASE("without the spectrum's norm, a subset is judged by a lower bound on it") {
  const auto context = make_context(checked_ranks(3));
  Eigenpairs<double> pairs(constant_matrix<double>(60, 1, 1));
  pairs.selected = {0, 10};
  pairs.value(3) += 1e-6;
  const double exact = check(*context, pairs).worst_pair;
  const double bounded = check(*context, pairs, {.knows_norm = false}).worst_pair;
  CHECK(bounded >= exact);
  CHECK(bounded <= 1.001 * std::sqrt(3.0) * exact);  // Each of three panels holds a third of |A|^2.
}

TEST_CASE("an empty selection is ok") {
  Eigenpairs<double> pairs(random_hermitian<double>(5, 1));
  pairs.selected = {2, 2};
  const Accuracy found = check(*make_context(checked_ranks(2)), pairs);
  CHECK(found.ok);
  CHECK(figures(found) == std::array<double, 4>{});
}

TEST_CASE("the full check names an entry of A that is not finite") {
  const auto context = make_context(checked_ranks(3));
  Eigenpairs<float> pairs(random_hermitian<float>(20, 1));
  pairs.a(17, 4) = pairs.a(4, 17) = GENERATE(NAN, -INFINITY);
  for (const bool upper : {false, true}) {
    try {
      check(*context, pairs, {.budget = tight_budget<float>(20), .upper = upper});
      FAIL("no error");
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::not_finite);
      CHECK(std::string(error.what()).find(upper ? "row 4, column 17" : "row 17, column 4") !=
            std::string::npos);
    }
  }
}

TEST_CASE("the full check's plan keeps to its budget") {
  for (const Index n : {300, 5000, 92'673}) {
    for (const int ranks : {1, 4}) {
      for (const Index share : {1, 4, 20}) {
        const Index budget = n * n * kBytes<float> / share;
        CAPTURE(n, ranks, share);
        CHECK(check_bytes<float>(fit_check<float>({.n = n, .m = n, .ranks = ranks}, budget)) <= budget);
        const Index ample = 3 * budget / 2;
        const CheckShape deriving =
            fit_check<float>({.n = n, .m = n, .ranks = ranks, .derives_pairs = true}, ample);
        CHECK(deriving.derives_pairs == (share == 1));
        CHECK(check_bytes<float>(deriving) <= ample);
      }
    }
    const CheckShape least = fit_check<float>({.n = n, .m = n}, 0);
    CHECK(least.block_width * least.panel_blocks == 1);
  }
}

TEMPLATE_TEST_CASE("the norms kernel matches its CPU twin", "[gpu]", EIG_TEST_SCALARS) {
  using T = TestType;
  constexpr Index kLines = 3;
  for (const Index length : {1, 70, 1100}) {
    for (const bool by_rows : {false, true}) {
      const Extent size = by_rows ? Extent{kLines, length} : Extent{length, kLines};
      auto a = random_matrix<T>(size.rows, size.columns, 1);
      const auto norms = [&](bool gpu) {
        Bench bench(gpu);
        const Matrix<double> out = bench.put(random_matrix<double>(kLines, 3, 2));
        bench.queue.run<verify::AddNorms<T>>(bench.put(a), by_rows, out.column(0), out.column(1),
                                             out.column(2));
        return bench.get(out);
      };
      CAPTURE(size.rows, size.columns, by_rows);
      CHECK(distance(norms(true), norms(false)) < 1e-11);
      a(size.rows - 1, size.columns - 1) = convert<T>(NAN);
      CHECK(std::isnan(norms(true)(kLines - 1, 2)));
    }
  }
}

}  // namespace
}  // namespace eig::test
