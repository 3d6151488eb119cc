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

// The extrema of a Chebyshev polynomial, ascending from 0 to 1.
std::vector<double> chebyshev_points(Index count);

struct Block {
  Index node;
  Range positions;
  double start, width;  // The interval. It starts at the first pole.
};

// Where a large level's coefficients lie in the workspace. The band comes first, between two blocks of
// padding. Then come, node by node, the kept rows that are not in the band and the deflated rows.
struct LevelLayout {
  struct Merge {
    Range positions;  // The kept ones.
    Range blocks;     // Empty for a plain product,
    Index row;        // whose rows start here.
  };

  Index block_rows = 0;
  std::vector<Block> blocks;
  std::vector<Merge> merges;
};

// `deflated` has the roots in its pairs, and `poles` the poles, by position. `rows` gets each position's row.
LevelLayout lay_out(const TreeGeometry& geometry, int depth, const DeflatedLevel& deflated,
                    const std::vector<double>& poles, std::vector<Index>& rows);

enum class Side { poles, roots };

struct Band {
  Secular secular;
  Vector<Block> blocks;
  Vector<double> points;
  Index block_rows;
  int owner = kAnyRank;

  [[nodiscard]] EIG_HD Index rows() const { return blocks.size * block_rows; }
  [[nodiscard]] EIG_HD bool is_exact(const Block& block) const {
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
  [[nodiscard]] EIG_HD Place point(Side side, const Block& block, Index k) const {
    return is_exact(block) ? place(side, block.positions.begin + k)
                           : Place{block.start, block.width * points[k]};
  }
};

// Near, as band.rows() x 3 block_rows: each block's rows against the block before, itself and the one after.
template <class R>
struct NearField {
  Band band;
  Matrix<R> near;

  [[nodiscard]] Extent extent() const { return {band.rows(), band.block_rows}; }
  EIG_HD void operator()(Index row, Index j) const {
    const Index own = row / band.block_rows;
    const Block block = band.blocks[own];
    const Index i = block.positions.begin + row - own * band.block_rows;
    for (Index k = 0; k < 3; ++k) {
      const Index other = own + k - 1;
      double entry = 0;
      if (i < block.positions.end && 0 <= other && other < band.blocks.size) {
        const Block& columns = band.blocks[other];
        if (columns.node == block.node && j < columns.positions.size()) {
          entry = band.secular.entry(i, columns.positions.begin + j);
        }
      }
      near(row, k * band.block_rows + j) = static_cast<R>(entry);
    }
  }
};

// The diagonal blocks of PoleBasis or RootBasis, stacked: band.rows() x points.
template <class R>
struct Basis {
  Band band;
  Side side;
  Matrix<R> basis;

  [[nodiscard]] Extent extent() const { return {band.block_rows, band.blocks.size}; }
  EIG_HD void operator()(Index i, Index own) const {
    const Block block = band.blocks[own];
    const Index count = band.points.size, position = block.positions.begin + i;
    const Index row = own * band.block_rows + i;
    if (position >= block.positions.end) return write_unit(row, 0, 0);
    const double factor = band.secular.at(side == Side::poles ? Secular::kWeight : Secular::kScale, position);
    if (band.is_exact(block)) return write_unit(row, i, factor);

    // The barycentric formula.
    const Band::Place place = band.place(side, position);
    const double x = ((place.origin - block.start) + place.offset) / block.width;
    double sum = 0;
    for (Index k = 0; k < count; ++k) {
      if (x == band.points[k]) return write_unit(row, k, factor);
      sum += term(x, k);
    }
    for (Index k = 0; k < count; ++k) basis(row, k) = static_cast<R>(factor / sum * term(x, k));
  }

  [[nodiscard]] EIG_HD double term(double x, Index k) const {
    const double size = k == 0 || k + 1 == band.points.size ? 0.5 : 1;
    return (k % 2 == 0 ? size : -size) / (x - band.points[k]);
  }
  EIG_HD void write_unit(Index row, Index one, double factor) const {
    for (Index k = 0; k < band.points.size; ++k) basis(row, k) = static_cast<R>(k == one ? factor : 0);
  }
};

// The tile of one merge's Coupling from (top, left) on. Point k of block b has the number b points + k.
template <class R>
struct CouplingTile {
  Band band;
  Index top, left;
  Matrix<R> tile;

  [[nodiscard]] Extent extent() const { return {tile.rows, tile.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    const Index count = band.points.size, a = (top + i) / count, b = (left + j) / count;
    const Index k = top + i - a * count, l = left + j - b * count;
    const Block &poles = band.blocks[a], &roots = band.blocks[b];
    double entry = 0;
    if ((a > b + 1 || b > a + 1) && k < poles.positions.size() && l < roots.positions.size()) {
      const Band::Place x = band.point(Side::poles, poles, k), y = band.point(Side::roots, roots, l);
      entry = 1 / ((x.origin - y.origin) + (x.offset - y.offset));
    }
    tile(i, j) = static_cast<R>(entry);
  }
};

}  // namespace eig::impl
