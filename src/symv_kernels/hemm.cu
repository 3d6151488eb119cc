// A x for 64 columns in single precision, by split products on the TF32 tensor cores.
//
// A panel is cut into squares. A thread block multiplies 128 rows of a square, or of its transpose, by x. The
// blocks of one square start together, and go round its tiles so that the two which need a tile read it at
// the same time, which lets one of them find it in the L2 cache.
//
// Jobs are handed out by ticket. They add to each strip of y in the order of their tickets, which makes the
// result repeatable. Squares go by their distance from the diagonal, so that those which run together seldom
// have to wait for one another.
#include "device/cuda/async_copy.cuh"
#include "device/cuda/launch.cuh"
#include "symv_kernels/hemm.hpp"

namespace eig::impl {

namespace {

using Shape = PanelProducts;
constexpr int kRows = Shape::kTileRows, kColumns = Shape::kColumns, kStrip = Shape::kStripRows;
constexpr int kProductThreads = kRows / kStrip * kWarp, kStages = 4;

// A stage in shared memory. The paddings keep a fragment's lanes on different banks.
constexpr int kDepth = 32, kAlongLd = kDepth + 4, kAcrossLd = kRows + 8;
struct Stage {
  float a[greater(kRows * kAlongLd, kDepth*kAcrossLd)], x[kColumns * kAlongLd];
};

using Sums = float[2][kColumns / 8][4];

// Starts the copy of the top left kHeight x kWidth entries of `from`, with zeros beyond its edges.
template <int kHeight, int kWidth, int kLd>
__device__ __forceinline__ void fetch_corner(float* to, const float* from, Index ld, int rows, int columns) {
  constexpr int kPerRun = 16 / sizeof(float), kRuns = kHeight / kPerRun, kAtOnce = kProductThreads / kRuns;
  const int i = thread_index() % kRuns * kPerRun, j = thread_index() / kRuns;
  const int bytes = min(max(rows - i, 0), kPerRun) * static_cast<int>(sizeof(float));
  from += i + j * ld;
#pragma unroll
  for (int c = 0; c < kWidth; c += kAtOnce, from += kAtOnce * ld)
    copy_async(to + (j + c) * kLd + i, from, j + c < columns ? bytes : 0);
}

// Multiplies the rows from `top` of a square, or of its transpose, by x. A warp has a strip of them.
template <bool kTransposed>
__device__ __forceinline__ void multiply(Matrix<float> square, const float* x, Index x_ld, int top, int start,
                                         Sums& sums) {
  Stage* const stages = dynamic_shared<Stage>();
  const int rows = static_cast<int>(kTransposed ? square.columns : square.rows) - top;
  const int depth = static_cast<int>(kTransposed ? square.rows : square.columns);
  const int steps = (depth + kDepth - 1) / kDepth;

  int next = start;
  const auto fetch = [&](int step, Stage& stage) {
    if (step < steps) {
      if (next >= depth) next = 0;
      if constexpr (kTransposed) {
        fetch_corner<kDepth, kRows, kAlongLd>(stage.a, square.at(next, top), square.ld, depth - next, rows);
      } else {
        fetch_corner<kRows, kDepth, kAcrossLd>(stage.a, square.at(top, next), square.ld, rows, depth - next);
      }
      fetch_corner<kDepth, kColumns, kAlongLd>(stage.x, x + next, x_ld, depth - next, kColumns);
      next += kDepth;
    }
    commit_copies();
  };
  for (int step = 0; step < kStages - 1; ++step) fetch(step, stages[step]);

  constexpr int kDown = kTransposed ? kAlongLd : 1, kAlong = kTransposed ? 1 : kAcrossLd;
  const int g = lane_index() / 4, q = lane_index() % 4;
  for (int step = 0, slot = 0; step < steps; ++step, slot = slot + 1 == kStages ? 0 : slot + 1) {
    await_committed_copies<kStages - 2>();
    __syncthreads();
    const float* const a = stages[slot].a + (warp_index() * kStrip + g) * kDown + q * kAlong;
    const float* const b = stages[slot].x + g * kAlongLd + q;
    Sums recent = {};  // The tensor cores truncate, so they sum only this stage.
#pragma unroll
    for (int k = 0; k < kDepth; k += 8) {
      SplitFloat left[2][4];
#pragma unroll
      for (int e = 0; e < 8; ++e)
        left[e / 4][e % 4] = split(a[(e / 4 * 16 + e % 2 * 8) * kDown + (k + e / 2 % 2 * 4) * kAlong]);
#pragma unroll
      for (int j = 0; j < kColumns / 8; ++j) {
        const SplitFloat right[2]{split(b[8 * j * kAlongLd + k]), split(b[8 * j * kAlongLd + k + 4])};
        mma(recent[0][j], left[0], right);
        mma(recent[1][j], left[1], right);
      }
      if (k == 0) fetch(step + kStages - 1, stages[slot == 0 ? kStages - 1 : slot - 1]);
    }
#pragma unroll
    for (int e = 0; e < kColumns; ++e) sums[e / 32][e / 4 % 8][e % 4] += recent[e / 32][e / 4 % 8][e % 4];
  }
}

// A panel's square of level 0 is its diagonal block, which holds both triangles. The others lie under it.
__device__ int last_level(Matrix<float> panel, Index edge) {
  return static_cast<int>(panel.rows - panel.columns + edge - 1) / static_cast<int>(edge);
}

// Returns how many of the squares before this one add to that row of y.
__device__ int turn_of(const PanelProducts& op, int level, int number, Index row) {
  int before = 0;
  for (int other = lane_index(); other < op.panels.count; other += kWarp) {
    const Matrix<float>& panel = op.panels.list[other];
    const Index offset = row - (op.x.rows - panel.rows);
    const int levels_before = level + (other < number ? 1 : 0);
    if (offset >= panel.columns) {
      before += last_level(panel.row_range({0, offset + 1}), op.edge) < levels_before ? 1 : 0;
    } else if (offset >= 0) {
      before += min(levels_before, last_level(panel, op.edge) + 1);
    }
  }
  return warp_sum(before);
}

__global__ void __launch_bounds__(kProductThreads, 2)
    panel_products_kernel(const __grid_constant__ PanelProducts op) {
  __shared__ int ticket;
  if (thread_index() == 0) ticket = atomicAdd(&op.counters[op.counters.size - 1], 1);
  __syncthreads();
  const int job = from_lane(ticket, 0), tiles = static_cast<int>(op.edge) / kRows, tile = job / 2 % tiles;
  const int level = job / (2 * tiles) / op.panels.count, number = job / (2 * tiles) % op.panels.count;
  const bool transposed = job % 2 == 1;

  const Matrix<float> panel = op.panels.list[number];
  const Index corner = op.x.rows - panel.rows;
  const Range rows =
      level == 0 ? Range{0, panel.columns} : Range{panel.columns, panel.rows}.piece(level - 1, op.edge);
  const Range down = rows.shifted(corner), across{corner, corner + panel.columns};
  const Range own = (transposed ? across : down).piece(tile, kRows);
  if (rows.empty() || own.empty() || (transposed && level == 0)) return;

  Sums sums = {};
  const int top = tile * kRows, start = (tiles - tile) % tiles * kRows;
  if (transposed) {
    multiply<true>(panel.row_range(rows), op.x.at(down.begin, 0), op.x.ld, top, start, sums);
  } else {
    multiply<false>(panel.row_range(rows), op.x.at(across.begin, 0), op.x.ld, top, start, sums);
  }

  const Range strip = own.piece(warp_index(), kStrip);
  if (strip.empty()) return;
  int& added = op.counters[strip.begin / kStrip];
  const int turn = turn_of(op, level, number, strip.begin);
  await(added, turn);
#pragma unroll
  for (int e = 0; e < 8; ++e) {
    const Index i = strip.begin + e / 2 * 8 + lane_index() / 4;
    float* const mine = op.y.at(i, lane_index() % 4 * 2 + e % 2);
    if (i >= strip.end) continue;
#pragma unroll
    for (int j = 0; j < kColumns / 8; ++j) atomicAdd(mine + 8 * j * op.y.ld, sums[e / 4][j][e % 4]);
  }
  __syncwarp();
  if (lane_index() == 0) publish(added, turn + 1);
}

}  // namespace

void PanelProducts::gpu(const Gpu& gpu) const {
  expect(x.columns == kColumns && counters.size >= counters_for(x.rows), "the product kernel's shape fits");
  for (const Matrix<float>& panel : std::span(panels.list, static_cast<std::size_t>(panels.count)))
    expect((x.rows - panel.rows) % kColumns == 0, "panels are aligned");
  const Index squares = (1 + ceil_div(panels.list[0].rows, edge)) * panels.count;
  launch(gpu, panel_products_kernel,
         {squares * 2 * (edge / kTileRows), kProductThreads, kStages * kBytes<Stage>}, *this);
}

}  // namespace eig::impl
