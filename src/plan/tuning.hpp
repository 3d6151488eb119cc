// The measured constants behind the plan's choices. docs/dev/tuning.md gives the measurements.
#pragma once

#include "backtransform/bulge_kernels.hpp"
#include "divide/shape.hpp"

namespace eig::impl::tuning {

// The sizes that a solve takes when memory is no concern.
struct Sizes {
  Index block_width, bandwidth;
  Index band_deferred, column_deferred;  // Columns between trailing updates, in the two reductions.
  Index group_width, leaf_size, tile, slab_width;
};

constexpr Sizes kGpuSizes{.block_width = 2048,
                          .bandwidth = TensorShape::kBandwidth,
                          .band_deferred = 512,
                          .column_deferred = 64,
                          .group_width = 1024,
                          .leaf_size = kLargestLeaf,
                          .tile = kDefaultDivideTile,
                          .slab_width = 32768};
// Jacobi's method costs the square of a leaf's order for each row. Only a GPU saves more by having fewer
// levels.
constexpr Sizes kCpuSizes{.block_width = 256,
                          .bandwidth = 32,
                          .band_deferred = 128,
                          .column_deferred = 32,
                          .group_width = 128,
                          .leaf_size = 16,
                          .tile = 512,
                          .slab_width = 2048};
// The BLAS's threads need large products. A wider band costs the chase and the panels only O(N^2).
constexpr Sizes kLargeCpuSizes{.block_width = 384,
                               .bandwidth = 48,
                               .band_deferred = 144,
                               .column_deferred = 32,
                               .group_width = 192,
                               .leaf_size = 16,
                               .tile = 512,
                               .slab_width = 4096};
constexpr Index kLargeCpuOrder = 3000;

// Below this order a GPU's groups of reflectors are half as wide.
constexpr Index kWideGroupOrder = 12288;
// A split product splits the slab anew for each group, so from this order on its groups are twice as wide.
constexpr Index kWideSplitGroupOrder = 49152;
// CPU ranks share one memory, so they divide the slab width among them, down to this.
constexpr Index kLeastCpuSlab = 256;
// Several block columns a rank keep the ranks equally busy as the trailing matrix shrinks.
constexpr Index kBlocksPerRank = 4, kLeastSharedBlock = 128;
// A GPU's rank takes more than that, for as long as they are wide enough for its products.
constexpr Index kWideBlocksPerRank = 16, kLeastWideBlock = 512;
// A sum of fewer rows of A U takes mostly latency.
constexpr Index kLeastChunkRows = 8192;
// The emulation of FP64 takes this part of a device's budget, up to a limit.
constexpr Index kEmulationsInBudget = 16, kMostEmulationBytes = Index{2} << 30;
// Products run best on multiples of this many columns.
constexpr Index kSlabUnit = 128;
// A slab is delivered in about so many pieces, while the next is built in its place.
constexpr Index kSlabPieces = 12;

// To fit a budget, a size may be halved this often, but not to less than kLeastSize. The band may also widen,
// which means fewer passes over a triangle that is out of core.
constexpr int kMostHalvings = 5, kMostBandHalvings = 2, kMostBandDoublings = 3;
constexpr Index kLeastSize = 8;
// The search tries every number of slab rounds up to this, and fewer of the larger numbers.
constexpr Index kRoundsTriedInTurn = 24;
// Out of core, one block column is held while two others stream.
constexpr int kSlots = 3;

// Single-precision products are split onto fast tensor cores unless their operands are thinner than this.
constexpr Index kLeastSplitBlock = 512, kLeastSplitOrder = 4096, kLeastSplitWork = Index{1} << 31;
constexpr Index kBlocksInSplitTile = 8;

// The kernel for A V at a band of 32 needs block columns of at least this width.
constexpr Index kLeastStripBlock = 512;
// Below these orders the plan takes inverse iteration only if it is told to. The second is for cards whose
// tensor cores apply the bulge reflectors.
constexpr Index kLeastIterationOrder = 4096, kLeastTensorIterationOrder = 16384;
// A vector's factor is kept whole or in up to so many segments, or else in the segments that take least
// memory.
constexpr Index kMostLongSegments = 4;

// These are orders, for the types s, d, c and z.
struct Orders {
  Index s, d, c, z;
};
// The CPU takes two stages from these orders on. "Few" vectors are at most a quarter of all.
constexpr Orders kCpuTwoStage{1000, 700, 500, 350}, kCpuTwoStageForFew{500, 250, 250, 250};
constexpr Index kFewVectorsRatio = 4;
// A GPU hands problems up to these orders to cuSOLVER.
constexpr Orders kHandOff{640, 640, 1000, 1000}, kHandOffForValues{512, 512, 640, 640};
// Where slow FP64 makes the plan take one stage, each column has several times the latency.
constexpr Index kOneStageHandOff = 2200;

}  // namespace eig::impl::tuning
