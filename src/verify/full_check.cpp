#include "verify/full_check.hpp"

#include <algorithm>

#include "blas/gemm.hpp"
#include "verify/check_rounds.hpp"
#include "verify/column_norms.hpp"
#include "verify/derived_pairs.hpp"
#include "verify/generalized_check.hpp"
#include "verify/panels.hpp"

namespace eig::impl {

namespace verify {

namespace {

// Diagonal blocks are computed whole, so a rank should get kTurnsWanted blocks or more; but products want
// blocks between the two widths.
constexpr Index kWidestBlock = 2048, kNarrowBlock = 256, kTurnsWanted = 8;
// U is streamed once per panel, so a tight budget is spent on the panel before the width of a block.
constexpr Index kPanelBlocksWanted = 8, kNarrowPanelBlocksWanted = 2;
constexpr double kResidualShare = 0.75;  // The overlaps take the rest of the time.
// The remainder's triangle, from which the pairs are derived, may take one such part of the budget.
constexpr Index kRemaindersInBudget = 2;
// A derived residual is uncertain by a share of its terms, which is this plus |U^H U - I|_1. It serves only
// while that share is within the second number.
constexpr double kRoughError = 0x1p-8, kMostUncertainty = 0.125;
constexpr int kPowerSteps = 16;
constexpr std::uint64_t kPowerSeed = 0x50;

// Each round scales its panels by a power of two of its own. The host undoes that, in a type whose range
// holds the square of any double.
using Unscaled = long double;
static_assert(std::numeric_limits<Unscaled>::max_exponent >= 4 * std::numeric_limits<double>::max_exponent);

// Returns the greatest figure, or NaN if any is NaN.
Unscaled worst_unscaled(const std::vector<Unscaled>& figures) {
  Unscaled most = 0;
  for (const Unscaled figure : figures) most = most > figure || std::isnan(most) ? most : figure;
  return most;
}

void accumulate(std::vector<Unscaled>& totals, const std::vector<double>& scaled, Unscaled unit) {
  for (std::size_t j = 0; j < totals.size(); ++j) totals[j] += unit * scaled[j];
}

// A checkpoint stores each figure as a fraction and an exponent.
void keep_unscaled(Archive& archive, const std::string& name, std::span<Unscaled> figures) {
  std::vector<double> parts;
  for (const Unscaled figure : figures) {
    int exponent = 0;
    parts.push_back(static_cast<double>(std::frexp(figure, &exponent)));
    parts.push_back(exponent);
  }
  archive.list(name, parts);
  for (std::size_t k = 0; k < figures.size(); ++k)
    figures[k] = std::ldexp(Unscaled{parts.at(2 * k)}, static_cast<int>(parts.at(2 * k + 1)));
}

// What the rounds over A add up, the same on all ranks.
struct Residuals {
  std::vector<Unscaled> sums;     // Column sums of |A - U S U^H|, or of |A U - U S| for a subset.
  std::vector<Unscaled> squares;  // Column sums of |A U - U S|^2.
  Unscaled norm1 = 0;
  Unscaled least_norm2 = 0;  // A lower bound on |A|_2.

  void keep(Archive& archive) {
    keep_unscaled(archive, "sums", sums);
    keep_unscaled(archive, "squares", squares);
    keep_unscaled(archive, "norm", {&norm1, 1});
  }
};

template <class T, class W>
class Check final : public FullCheck<T>::Method {
 public:
  Check(Arena& arena, const CheckShape& shape)
      : shape_(shape),
        reader_(arena, shape.n * shape.block_width),
        panel_(arena.matrix<W>(shape.n, lesser(shape.block_width * shape.panel_blocks, shape.n))),
        chunk_(arena.matrix<W>(shape.n, shape.block_width)),
        product_(arena.matrix<W>(panel_.columns, shape.block_width)),
        values_(arena.vector<double>(shape.m)),
        column_norms_(arena, shape.n) {
    if (shape.derives_pairs) derived_.emplace(arena, shape, panel_.columns);
  }

  Accuracy run(Rank& rank, MatrixAccess& a, CheckedMetric /*metric*/, MatrixAccess& u,
               std::span<const double> values, std::optional<double> norm2, double tolerance) override {
    expect(a.matrix.rows == shape_.n && std::ssize(values) == shape_.m && shape_.m <= shape_.n &&
               rank.count == shape_.ranks,
           "the full check runs on the shape it was made for");
    if (shape_.m == 0) return {.ok = true};
    rank.queue.upload(std::vector<double>(values.begin(), values.end()), values_);
    reader_.start(rank.queue);
    chunks_passed_ = 0;

    value_unit_ = unit_of(values);
    if (derived_) {
      expect(!is_subset() && this->checkpoint == nullptr, "the pairs can be derived");
      derived_->start(rank.queue, values_, value_unit_);
    }

    const Residuals residuals = measure_residuals(rank, a, u, !derived_, is_subset() && !norm2);
    const Norms overlaps = measure_overlaps(rank, u);

    const Unscaled spectral = norm2 ? *norm2 : estimate_norm2(residuals, values);
    const auto n = static_cast<double>(shape_.n);
    const auto with_pair = [&](Unscaled length) {
      return judged<T>({.residual = relative(worst_unscaled(residuals.sums), residuals.norm1) / n,
                        .orthogonality = worst(overlaps.sums) / n,
                        .worst_pair = relative(length, spectral),
                        .worst_overlap = overlaps.largest},
                       shape_.n, tolerance);
    };
    if (!derived_) return with_pair(std::sqrt(worst_unscaled(residuals.squares)));

    // A derived figure stands only where the result passes beyond doubt. Otherwise A U is formed after all.
    const Unscaled length = Unscaled{value_unit_} * derived_->longest(rank),
                   terms = length + 2 * spectral * std::sqrt(worst(overlaps.squares));
    const double uncertainty = kRoughError + worst(overlaps.sums);
    if (uncertainty <= kMostUncertainty && with_pair(length + uncertainty * terms).ok)
      return with_pair(length);
    return with_pair(std::sqrt(worst_unscaled(measure_residuals(rank, a, u, true, false).squares)));
  }

  [[nodiscard]] Matrix<T> spare() const override { return reader_.landing(shape_.n); }

 private:
  using Blocks = std::vector<DealtColumns>;
  static constexpr double kSmallestNormal = std::numeric_limits<Real<T>>::min();

  [[nodiscard]] bool is_subset() const { return shape_.m < shape_.n; }
  [[nodiscard]] Index chunks() const { return ceil_div(shape_.m, shape_.block_width); }
  [[nodiscard]] Range chunk_columns(Index k) const { return Range{0, shape_.m}.piece(k, shape_.block_width); }
  [[nodiscard]] Matrix<W> held(const DealtColumns& block) const { return panel_.column_range(block.place); }

  static double relative(Unscaled size, Unscaled norm) {
    if (!std::isfinite(norm)) return std::numeric_limits<double>::quiet_NaN();
    return static_cast<double>(size / std::max<Unscaled>(norm, kSmallestNormal));
  }

  // Returns the greatest power of two that the largest finite value reaches.
  static double unit_of(std::span<const double> values) {
    double largest = kSmallestNormal;
    for (const double value : values) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    return std::ldexp(1.0, std::ilogb(largest));
  }

  // This comes before each chunk of U. A round over A passes U once or twice, and one over U half of it.
  void progress(Rank& rank) {
    const Index half_passes =
        rounds(shape_, shape_.n) * (is_subset() || derived_ ? 2 : 4) + rounds(shape_, shape_.m) + 1;
    rank.progress(share_of(2 * chunks_passed_++, half_passes * chunks()));
  }

  // An eigenvalue lies within |A u - lambda u| of lambda, if u is a unit vector; the overlaps test that.
  [[nodiscard]] Unscaled estimate_norm2(const Residuals& residuals, std::span<const double> values) const {
    Unscaled norm = residuals.least_norm2;
    for (std::size_t j = 0; j < values.size(); ++j) {
      norm = std::max(norm, std::abs(values[j]) - (is_subset() ? std::sqrt(residuals.squares[j]) : 0));
    }
    return norm;
  }

  // Without `multiplies`, this leaves out A U, and keeps the remainder from which the pairs are derived.
  Residuals measure_residuals(Rank& rank, MatrixAccess& a, MatrixAccess& u, bool multiplies,
                              bool bound_norm2) {
    const std::vector<Unscaled> zeros(static_cast<std::size_t>(shape_.m));
    Residuals totals{.sums = zeros, .squares = zeros};
    const CheckPass pass{"residuals",    shape_.n, columns_in_round(shape_),
                         kResidualShare, false,    [&](Archive& archive) { totals.keep(archive); }};
    run_rounds(rank, this->checkpoint, pass, [&](Index round) {
      const Blocks blocks = deal(shape_, shape_.n, rank.index, round);
      const Matrix<W> panel = panel_.column_range({0, blocks.back().place.end});
      for (const DealtColumns& block : blocks) reader_.read_hermitian(rank, a, block.columns, held(block));

      const int exponent = std::ilogb(std::max(largest_entry(rank, blocks, a), value_unit_));
      const double factor = std::ldexp(1.0, -exponent);
      const Unscaled unit = std::ldexp(Unscaled{1}, exponent);
      rank.queue.run<Scale<W>>(panel, factor);
      const Norms norms = panel_norms(rank, blocks);
      totals.norm1 = std::max(totals.norm1, unit * worst(norms.sums));
      if (bound_norm2) {
        const double bound = worst_of_ranks(rank, least_norm2(rank.queue, panel));
        totals.least_norm2 = std::max(totals.least_norm2, unit * bound);
      }

      if (multiplies) {
        const Norms pairs = pair_residuals(rank, u, blocks, factor);
        accumulate(totals.squares, pairs.squares, unit * unit);
        if (is_subset()) return accumulate(totals.sums, pairs.sums, unit);
        if (derived_) return;  // An earlier pass has measured the remainder.
      }
      subtract_pairs(rank, u, blocks, factor);
      if (derived_) derived_->keep_remainder(rank, round, panel, std::ldexp(1.0, exponent));
      accumulate(totals.sums, triangle_norms(rank, blocks).sums, unit);
    });
    return totals;
  }

  Norms panel_norms(Rank& rank, const Blocks& blocks) const {
    column_norms_.clear(rank.queue);
    for (const DealtColumns& block : blocks)
      column_norms_.add_columns(rank.queue, held(block), block.columns.begin);
    return column_norms_.combine(rank);
  }

  // Returns the largest modulus in all ranks' panels. Refuses an entry that is not finite.
  double largest_entry(Rank& rank, const Blocks& blocks, MatrixAccess& a) const {
    const Norms norms = panel_norms(rank, blocks);
    if (std::isfinite(norms.largest)) return norms.largest;
    for (const DealtColumns& block : blocks)
      refuse_not_finite(rank.queue, a, block.columns, held(block), norms);
    rank.communicator.barrier();
    return std::numeric_limits<double>::max();  // Only the modulus of a complex entry overflowed.
  }

  // Returns a lower bound on |panel|_2, and so on |A|_2, by power iteration.
  double least_norm2(Queue& queue, Matrix<W> panel) const {
    if (panel.empty()) return 0;
    const auto length = [&](Matrix<W> vector) {
      double squares = 0;
      for (const W entry : queue.download(vector.column(0))) squares += abs2(convert<Wide<W>>(entry));
      return std::sqrt(squares);
    };
    Matrix<W> x = product_.top_left(panel.columns, 1), y = chunk_.top_left(panel.rows, 1);
    queue.run<FillGaussian<W>>(x, kPowerSeed, Index{0});
    double stretch = length(x);
    for (int step = 0; step < kPowerSteps; ++step) {
      gemm(queue, 1 / stretch, Operand<W>(panel, step % 2 == 1), x, 0, y);
      stretch = length(y);
      if (stretch < kEpsilon<W>) break;  // It is negligible beside what set the scale.
      std::swap(x, y);
    }
    return stretch;
  }

  // Reads rows `top`... of chunk k of U, and returns the rows of U S that the panel's columns stand for.
  Matrix<W> read_weighted(Rank& rank, MatrixAccess& u, const Blocks& blocks, Index k, Index top,
                          double factor) {
    progress(rank);
    const Range columns = chunk_columns(k);
    const Matrix<W> chunk = chunk_.column_range({0, columns.size()});
    const Matrix<W> weighted = product_.top_left(blocks.back().place.end, columns.size());
    reader_.read(rank, u, top, columns.begin, chunk.rows_from(weighted.empty() ? shape_.n : top));
    for (const DealtColumns& block : blocks) {
      rank.queue.run<ScaleColumns<W>>(chunk.row_range(block.columns), weighted.row_range(block.place),
                                      values_.slice(columns), factor);
    }
    return weighted;
  }

  // Rows J of A U - U S are A(:, J)^H U - U(J, :) S.
  Norms pair_residuals(Rank& rank, MatrixAccess& u, const Blocks& blocks, double factor) {
    column_norms_.clear(rank.queue);
    for (Index k = 0; k < chunks(); ++k) {
      const Matrix<W> r = read_weighted(rank, u, blocks, k, 0, factor);
      gemm(rank.queue, 1, adjoint(panel_.column_range({0, r.rows})), chunk_.column_range({0, r.columns}), -1,
           r);
      column_norms_.add_columns(rank.queue, r, chunk_columns(k).begin);
    }
    return column_norms_.combine(rank);
  }

  // Replaces each block of the panel, from its diagonal block down, with that of A - U S U^H.
  void subtract_pairs(Rank& rank, MatrixAccess& u, const Blocks& blocks, double factor) {
    for (Index k = 0; k < chunks(); ++k) {
      const Matrix<W> weighted = read_weighted(rank, u, blocks, k, blocks.front().columns.begin, factor);
      for (const DealtColumns& block : blocks) {
        const Range rows{block.columns.begin, shape_.n};
        gemm(rank.queue, -1, chunk_.block(rows, {0, weighted.columns}),
             adjoint(weighted.row_range(block.place)), 1, held(block).row_range(rows));
      }
    }
  }

  // Measures the Hermitian matrix whose lower triangle the ranks' panels hold a part of.
  Norms triangle_norms(Rank& rank, const Blocks& blocks) const {
    column_norms_.clear(rank.queue);
    for (const DealtColumns& block : blocks) {
      column_norms_.add_columns(rank.queue, held(block).rows_from(block.columns.begin), block.columns.begin);
      column_norms_.add_rows(rank.queue, held(block).rows_from(block.columns.end), block.columns.end);
    }
    return column_norms_.combine(rank);
  }

  // Measures the blocks of U^H U - I on and above the diagonal, with blocks of U in the panel. Each enters
  // the panel when it passes as a chunk, which is before any product needs it.
  Norms measure_overlaps(Rank& rank, MatrixAccess& u) {
    Queue& queue = rank.queue;
    column_norms_.clear(queue);
    const CheckPass pass{
        "overlaps",         shape_.m, columns_in_round(shape_),
        1 - kResidualShare, true,     [&](Archive& archive) { column_norms_.keep(archive, "overlaps"); }};
    run_rounds(rank, this->checkpoint, pass, [&](Index round) {
      const Blocks blocks = deal(shape_, shape_.m, rank.index, round);
      for (Index k = round * shape_.panel_blocks * shape_.ranks; k < chunks(); ++k) {
        progress(rank);
        const Range columns = chunk_columns(k);
        const auto end = std::find_if(blocks.begin(), blocks.end(), [&](const DealtColumns& block) {
          return block.columns.begin > columns.begin;
        });
        const Index height = end == blocks.begin() ? 0 : end[-1].place.end;
        const bool is_own = height > 0 && end[-1].columns.begin == columns.begin;
        const Matrix<W> chunk =
            is_own ? held(end[-1]) : chunk_.column_range({0, height > 0 ? columns.size() : 0});
        reader_.read(rank, u, 0, columns.begin, chunk);
        if (chunk.empty()) continue;

        const Matrix<W> overlaps = product_.top_left(height, columns.size());
        gemm(queue, 1, adjoint(panel_.column_range({0, height})), chunk, 0, overlaps);
        for (auto block = blocks.begin(); block != end; ++block) {
          const Matrix<W> part = overlaps.row_range(block->place);
          if (block->columns.begin == columns.begin) {
            queue.run<SubtractIdentity<W>>(part);
          } else {
            column_norms_.add_rows(queue, part, block->columns.begin);
          }
        }
        column_norms_.add_columns(queue, overlaps, columns.begin);
        if (derived_) derived_->add(queue, columns, chunk, {blocks.begin(), end}, overlaps);
      }
    });
    return column_norms_.combine(rank);
  }

  CheckShape shape_;
  BlockReader<T, W> reader_;
  Matrix<W> panel_;
  Matrix<W> chunk_;    // One block's width of U.
  Matrix<W> product_;  // A row for each column of the panel, and a column for each of the chunk.
  Vector<double> values_;
  ColumnNorms column_norms_;
  std::optional<DerivedPairs<W>> derived_;
  double value_unit_ = 1;
  Index chunks_passed_ = 0;
};

}  // namespace

}  // namespace verify

template <class T>
FullCheck<T>::FullCheck(Arena& arena, const CheckShape& shape) {
  expect(shape.block_width > 0 && shape.panel_blocks > 0, "the full check's panel is not empty");
  if (shape.form) {
    method_ = verify::make_generalized_check<T>(arena, shape);
  } else if (shape.wide) {
    method_ = std::make_unique<verify::Check<T, Wide<T>>>(arena, shape);
  } else {
    method_ = std::make_unique<verify::Check<T, T>>(arena, shape);
  }
}

template <class T>
Index check_bytes(const CheckShape& shape) {
  DeviceMemory counter;
  Arena arena(counter, Lifetime::lasting);
  const FullCheck<T> check(arena, shape);
  return counter.peak_bytes();
}

template <class T>
CheckShape fit_check(CheckShape shape, Index budget) {
  using namespace verify;
  const Index remainder_bytes = shape.n * shape.n / 2 * kBytes<Rough<T>>;
  shape.derives_pairs = shape.derives_pairs && shape.m == shape.n && !shape.form &&
                        remainder_bytes < budget / kRemaindersInBudget;
  // Each rank gets an even number of blocks, so that dealing back and forth gives all the same work.
  const Index n = greater(shape.n, 1);
  const Index even_turns = greater(round_up(ceil_div(n, shape.ranks * kWidestBlock), 2), kTurnsWanted);
  shape.block_width = lesser(round_up(ceil_div(n, shape.ranks * even_turns), kNarrowBlock / 2), kWidestBlock);
  shape.block_width = lesser(greater(shape.block_width, kNarrowBlock), ceil_div(n, shape.ranks));

  for (;; shape.block_width = ceil_div(shape.block_width, 2)) {
    const Index all = turns(shape, n);
    const Index wanted = shape.block_width > kNarrowBlock ? kPanelBlocksWanted : kNarrowPanelBlocksWanted;
    Index fits = 0;
    for (Index too_many = all + 1; too_many - fits > 1;) {
      shape.panel_blocks = (fits + too_many) / 2;
      (check_bytes<T>(shape) <= budget ? fits : too_many) = shape.panel_blocks;
    }
    if (fits >= lesser(wanted, all) || shape.block_width == 1) {
      shape.panel_blocks = ceil_div(all, ceil_div(all, greater(fits, 1)));  // The rounds are equal.
      return shape;
    }
  }
}

#define EIG_CHECK_PLAN_FOR(T)                       \
  template Index check_bytes<T>(const CheckShape&); \
  template CheckShape fit_check<T>(CheckShape, Index);
EIG_FOR_EACH_SCALAR(EIG_CHECK_PLAN_FOR)
EIG_INSTANTIATE_CLASS(FullCheck)

}  // namespace eig::impl
