// Multiplying by a large merge's U in far fewer than K^2 operations for each column.
//
// U(i, j) = weight[i] scale[j] / (pole[i] - root[j]) is smooth where pole and root are far apart. The kept
// positions are cut into blocks, each with an interval that holds its poles and roots. Between a block and
// its two neighbours U is used as it is. Between any other two, 1 / (x - y) is replaced by its interpolant at
// Chebyshev points of both intervals:
//
//     U = Near + PoleBasis Coupling RootBasis^T.
//
// The two bases are block diagonal, and hold the Lagrange polynomials times the weights or the scales.
// Coupling is 1 / (x - y) at the points. A block is halved until its neighbours are wide enough to make the
// relative error of every entry smaller than rounding, or until it has no more poles than points: then its
// poles and roots are its points, and nothing is approximated. So gaps and outliers cost a few blocks. Where
// a graded spectrum needs so many that nothing is saved, the merge is multiplied plainly.
//
// The blocks of all merges of a level are padded to one size and form one band, so that Near and each basis
// take one batched product.
#pragma once

#include <vector>

#include "divide/deflation.hpp"
#include "divide/secular.hpp"

namespace eig::impl {

// With a pole kSeparation widths from the interval, each point divides the error by 3.3.
constexpr double kSeparation = 0.4;
constexpr Index kDoublePoints = 32, kSinglePoints = 16;

// Returns the extrema of a Chebyshev polynomial, ascending from 0 to 1.
std::vector<double> chebyshev_points(Index count);

struct Interval {
  Index node;
  Range positions;
  double start, width;  // The interval starts at the first pole.
};

// Where a large level's coefficients lie in the workspace. The band comes first, between two blocks of
// padding. Then come, node by node, the kept rows that are not in the band and the deflated rows.
struct LevelLayout {
  struct Merge {
    Range positions;  // The kept positions.
    Range blocks;     // It is empty for a plain product.
    Index row;        // The first row of a plain product.
  };

  Index block_rows = 0;
  std::vector<Interval> blocks;
  std::vector<Merge> merges;
};

// `deflated` has the roots in its pairs, and `poles` the poles, by position. `rows` gets each position's row.
LevelLayout lay_out(const TreeGeometry& geometry, int depth, const DeflatedLevel& deflated,
                    const std::vector<double>& poles, std::vector<Index>& rows);

enum class Side { poles, roots };

struct FieldLayout {
  Secular secular;
  Vector<Interval> blocks;
  Vector<double> points;
  Index block_rows;
  int owner = kAnyRank;

  [[nodiscard]] EIG_HD Index rows() const { return blocks.size * block_rows; }
  [[nodiscard]] EIG_HD bool is_exact(const Interval& block) const {
    return block.positions.size() <= points.size;
  }

  // A number as an unevaluated sum, so that differences of close ones stay accurate.
  struct Place {
    double origin, offset;
  };
  [[nodiscard]] EIG_HD Place place(Side side, Index position) const {
    if (side == Side::poles) return {secular.at(Secular::kPole, position), 0};
    return {secular.at(Secular::kOrigin, position), secular.at(Secular::kOffset, position)};
  }
  [[nodiscard]] EIG_HD Place point(Side side, const Interval& block, Index k) const {
    return is_exact(block) ? place(side, block.positions.begin + k)
                           : Place{block.start, block.width * points[k]};
  }
};

// Forms Near, fields.rows() x 3 block_rows: each block's rows against the block before, itself and the next.
template <class R>
struct NearField {
  FieldLayout fields;
  Matrix<R> near;

  [[nodiscard]] Extent extent() const { return {fields.rows(), fields.block_rows}; }
  EIG_HD void operator()(Index row, Index j) const {
    const Index own = row / fields.block_rows;
    const Interval block = fields.blocks[own];
    const Index i = block.positions.begin + row - own * fields.block_rows;
    for (Index k = 0; k < 3; ++k) {
      const Index other = own + k - 1;
      double entry = 0;
      if (i < block.positions.end && 0 <= other && other < fields.blocks.size) {
        const Interval& columns = fields.blocks[other];
        if (columns.node == block.node && j < columns.positions.size()) {
          entry = fields.secular.entry(i, columns.positions.begin + j);
        }
      }
      near(row, k * fields.block_rows + j) = static_cast<R>(entry);
    }
  }
};

// Forms the diagonal blocks of PoleBasis or RootBasis, stacked: fields.rows() x points.
template <class R>
struct Basis {
  FieldLayout fields;
  Side side;
  Matrix<R> basis;

  [[nodiscard]] Extent extent() const { return {fields.block_rows, fields.blocks.size}; }
  EIG_HD void operator()(Index i, Index own) const {
    const Interval block = fields.blocks[own];
    const Index count = fields.points.size, position = block.positions.begin + i;
    const Index row = own * fields.block_rows + i;
    if (position >= block.positions.end) return write_unit(row, 0, 0);
    const double factor =
        fields.secular.at(side == Side::poles ? Secular::kWeight : Secular::kScale, position);
    if (fields.is_exact(block)) return write_unit(row, i, factor);

    // This is the barycentric formula.
    const FieldLayout::Place place = fields.place(side, position);
    const double x = ((place.origin - block.start) + place.offset) / block.width;
    double sum = 0;
    for (Index k = 0; k < count; ++k) {
      if (x == fields.points[k]) return write_unit(row, k, factor);
      sum += term(x, k);
    }
    for (Index k = 0; k < count; ++k) basis(row, k) = static_cast<R>(factor / sum * term(x, k));
  }

  [[nodiscard]] EIG_HD double term(double x, Index k) const {
    const double size = k == 0 || k + 1 == fields.points.size ? 0.5 : 1;
    return (k % 2 == 0 ? size : -size) / (x - fields.points[k]);
  }
  EIG_HD void write_unit(Index row, Index one, double factor) const {
    for (Index k = 0; k < fields.points.size; ++k) basis(row, k) = static_cast<R>(k == one ? factor : 0);
  }
};

// The tile of one merge's Coupling from (top, left) on. Point k of block b has the number b points + k.
template <class R>
struct CouplingTile {
  FieldLayout fields;
  Index top, left;
  Matrix<R> tile;

  [[nodiscard]] Extent extent() const { return {tile.rows, tile.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    const Index count = fields.points.size, a = (top + i) / count, b = (left + j) / count;
    const Index k = top + i - a * count, l = left + j - b * count;
    const Interval &poles = fields.blocks[a], &roots = fields.blocks[b];
    double entry = 0;
    if ((a > b + 1 || b > a + 1) && k < poles.positions.size() && l < roots.positions.size()) {
      const FieldLayout::Place x = fields.point(Side::poles, poles, k),
                               y = fields.point(Side::roots, roots, l);
      entry = 1 / ((x.origin - y.origin) + (x.offset - y.offset));
    }
    tile(i, j) = static_cast<R>(entry);
  }
};

}  // namespace eig::impl
