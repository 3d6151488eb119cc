// A x for 32 columns on the FP64 tensor cores. Memory bandwidth bounds it in double, and their rate in
// single.
//
// The rows of all panels are laid end to end and shared evenly among the thread blocks, one on each
// multiprocessor. A block goes down its rows of a panel once for each strip of 256 columns, in steps of 128
// bytes. A warp has 32 of those columns, and multiplies each tile both by x and, transposed, by x. The
// transposed product stays in its registers to the end of the strip. The other is summed over the warps in
// shared memory, and added to partial sums that only this block touches. A second kernel adds all partial
// sums to y, so no sum depends on timing.
#include <algorithm>

#include "device/cuda/async_copy.cuh"
#include "device/cuda/launch.cuh"
#include "symv_kernels/strip_products.hpp"

namespace eig::impl {

namespace {

using Shape = StripProducts<double>;
constexpr int kColumns = Shape::kColumns, kStrip = Shape::kStripColumns;
constexpr int kWarps = kStrip / kWarp, kThreads = kWarps * kWarp, kStages = 3;
constexpr int kRunsInStep = 8;                    // A column of a step has so many runs of 16 bytes.
constexpr int kSumRuns = kColumns * kRunsInStep;  // So many runs hold a step's product with x.
static_assert(kSumRuns == kThreads);

template <class T>
struct alignas(16) Run {
  static constexpr int kSize = 16 / sizeof(T);
  T entries[kSize];

  __device__ __forceinline__ Run& operator+=(const Run& other) {
#pragma unroll
    for (int e = 0; e < kSize; ++e) entries[e] += other.entries[e];
    return *this;
  }
};

// A stage holds a step's rows of the strip and then of x. The runs of a column are permuted, which keeps both
// ways of reading a tile free of bank conflicts.
template <class T>
struct Stage {
  Run<T> runs[kStrip + kColumns][kRunsInStep];

  __device__ __forceinline__ Run<T>& at(int run, int column) {
    return runs[column][run ^ (column % 2 * 4 + (column & 2))];
  }
};

template <class T>
struct Shared {
  Stage<T> stages[kStages];
  Run<T> sums[kWarps][kSumRuns];
};

// Block b takes the steps from starts[b] to starts[b + 1], counted through all panels.
struct Shares {
  int panel_starts[Shape::kMostPanels + 1];
  int starts[Shape::kMostBlocks + 1];
  int blocks;
  // The blocks that share a panel are those between these two that have any steps.
  std::uint8_t first_blocks[Shape::kMostPanels], last_blocks[Shape::kMostPanels];
};

// Returns where a block leaves the transposed product of a panel. Both numbers only rise along the shares, so
// no two pairs have the same sum.
template <class T>
__device__ T* by_columns_of(const StripProducts<T>& op, int block, int panel) {
  return op.by_columns.data + (block + panel) * op.edge * kColumns;
}

// A thread's part in the products of one strip. A step has no branch, so that its copies and sums can be
// mixed with the tensor cores' instructions.
template <class T>
struct Strip {
  static constexpr int kSize = Run<T>::kSize, kStepRows = StripProducts<T>::kStepRows;
  static constexpr int kStepSums = kStepRows * kColumns;

  Shared<T>& shared;
  const T *a, *x;  // The thread's runs in the next step to be fetched.
  Index a_stride;  // The distance between the thread's columns of a.
  int columns;     // The columns of the strip, from the thread's first.
  int x_rows;      // The rows of x, from the thread's run.
  int unfetched;   // The steps that have yet to be fetched.
  T* by_rows;      // The thread's first partial sum of the current step.
  bool has_sums;   // Whether an earlier strip has written those.

  double of_columns[4][2][4];  // The rows of x that go with the warp's columns, by tile and by half of x.
  double transposed[4][2][4];
  int slot;

  // The padding under a's columns is zero. A column past the strip keeps what the stage held, which is
  // finite.
  __device__ __forceinline__ void fetch(Stage<T>& stage) {
    Run<T>* const to = &stage.at(thread_index() % kRunsInStep, thread_index() / kRunsInStep);
#pragma unroll
    for (int k = 0; k < kStrip / kColumns; ++k)
      copy_async_if(unfetched > 0 && k * kColumns < columns, to + k * kSumRuns, a + k * a_stride);
    copy_async(to + kStrip * kRunsInStep, x,
               unfetched > 0 ? min(max(x_rows, 0), kSize) * static_cast<int>(sizeof(T)) : 0);
    commit_copies();
    a += kStepRows, x += kStepRows, x_rows -= kStepRows, --unfetched;
  }

  // Finishes the sums of the step before, if there was one. No other thread adds to the same places.
  __device__ __forceinline__ void add_up(bool was_one) {
    Run<T> total = shared.sums[0][thread_index()];
#pragma unroll
    for (int warp = 1; warp < kWarps; ++warp) total += shared.sums[warp][thread_index()];
#pragma unroll
    for (int e = 0; e < kSize; ++e)
      store_or_add(was_one && !has_sums, was_one && has_sums, by_rows - kStepSums + e * kThreads,
                   total.entries[e]);
  }

  template <bool kTransposedToo>
  __device__ __forceinline__ void step(bool is_first) {
    const int g = lane_index() / 4, q = lane_index() % 4, own = warp_index() * kWarp;
    await_committed_copies<kStages - 2>();
    __syncthreads();
    Stage<T>& stage = shared.stages[slot];

    double straight[kSize][2][4] = {};
#pragma unroll
    for (int tile = 0; tile < 4; ++tile) {
      const Run<T> low = stage.at(g, own + 8 * tile + q), high = stage.at(g, own + 8 * tile + q + 4);
#pragma unroll
      for (int e = 0; e < 2 * kSize; ++e)
        mma(straight[e / 2][e % 2], of_columns[tile][e % 2], {low.entries[e / 2], high.entries[e / 2]});
      if (tile == 0) fetch(shared.stages[slot == 0 ? kStages - 1 : slot - 1]);
      if (tile == 1) add_up(!is_first);
    }
    by_rows += kStepSums;
    slot = slot + 1 == kStages ? 0 : slot + 1;

    __syncthreads();
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      Run<T> sum;
#pragma unroll
      for (int e = 0; e < kSize; ++e) sum.entries[e] = static_cast<T>(straight[e][k / 4][k % 4]);
      shared.sums[warp_index()][k * kWarp + lane_index()] = sum;
    }
    if constexpr (kTransposedToo) multiply_transposed(stage, g, q, own);
  }

  __device__ __forceinline__ void multiply_transposed(Stage<T>& stage, int g, int q, int own) {
#pragma unroll
    for (int run = 0; run < kRunsInStep; run += 4) {
      Run<T> of_a[4];
#pragma unroll
      for (int tile = 0; tile < 4; ++tile) of_a[tile] = stage.at(run + q, own + 8 * tile + g);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        // Doubles are read one by one, so that they land in the order of a left operand.
        using Read = std::conditional_t<kIsSingle<T>, const Run<T>, const volatile Run<T>&>;
        Read upper = stage.at(run + q, kStrip + 16 * half + g),
             lower = stage.at(run + q, kStrip + 16 * half + 8 + g);
#pragma unroll
        for (int e = 0; e < kSize; e += 2) {
          const double left[4] = {upper.entries[e], lower.entries[e], upper.entries[e + 1],
                                  lower.entries[e + 1]};
#pragma unroll
          for (int tile = 0; tile < 4; ++tile)
            mma(transposed[tile][half], left, {of_a[tile].entries[e], of_a[tile].entries[e + 1]});
        }
      }
    }
  }
};

// Multiplies these steps of the strip that starts at column `left` of the panel.
template <class T>
__device__ __forceinline__ void multiply_strip(const StripProducts<T>& op, Matrix<T> panel, int left,
                                               int first_step, int end_step, T* by_rows, T* by_columns) {
  constexpr int kStepRows = Strip<T>::kStepRows;
  const int g = lane_index() / 4, q = lane_index() % 4, own = warp_index() * kWarp;
  const int width = min(static_cast<int>(panel.columns) - left, kStrip);
  const T* const x = op.x.at(op.x.rows - panel.rows, 0);
  first_step = max(first_step, left / kStepRows);
  const int row = first_step * kStepRows + thread_index() % kRunsInStep * Strip<T>::kSize,
            column = thread_index() / kRunsInStep;
  Strip<T> strip{*dynamic_shared<Shared<T>>(),
                 panel.at(row, left + column),
                 x + row + column * op.x.ld,
                 kColumns * panel.ld,
                 width - column,
                 static_cast<int>(panel.rows) - row,
                 end_step - first_step,
                 by_rows + Index{first_step} * Strip<T>::kStepSums + thread_index(),
                 left > 0};
  __syncthreads();
  for (int k = 0; k < kStages - 1; ++k) strip.fetch(strip.shared.stages[k]);
#pragma unroll
  for (int e = 0; e < 32; ++e) {
    const int j = own + e / 8 * 8 + q + e / 2 % 2 * 4, vector = e / 4 % 2 * 16 + e % 2 * 8 + g;
    strip.of_columns[e / 8][e / 4 % 2][e % 4] = j < width ? x[left + j + vector * op.x.ld] : 0;
  }

  // The strip's diagonal tile holds both triangles, and so has no transposed product.
  int step = first_step;
  for (; step < end_step && step * kStepRows < left + width; ++step)
    strip.template step<false>(step == first_step);
  for (; step < end_step; ++step) strip.template step<true>(step == first_step);
  await_committed_copies();
  __syncthreads();
  strip.add_up(end_step > first_step);

#pragma unroll
  for (int e = 0; e < 32; ++e) {
    const int j = own + e / 8 * 8 + 2 * q + e % 2, vector = e / 4 % 2 * 16 + e / 2 % 2 * 8 + g;
    by_columns[left + j + vector * op.edge] = static_cast<T>(strip.transposed[e / 8][e / 4 % 2][e % 4]);
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads, 1)
    strip_products_kernel(const __grid_constant__ StripProducts<T> op,
                          const __grid_constant__ Shares shares) {
  const int block = static_cast<int>(blockIdx.x);
  for (Index k = thread_index(); k < kBytes<Shared<T>> / kBytes<int4>; k += kThreads)
    dynamic_shared<int4>()[k] = {};
  for (int p = 0; p < op.panels.count; ++p) {
    const int start = shares.panel_starts[p];
    const int first = max(shares.starts[block], start),
              end = min(shares.starts[block + 1], shares.panel_starts[p + 1]);
    if (first >= end) continue;
    for (int left = 0; left < op.panels.list[p].columns; left += kStrip) {
      multiply_strip(op, op.panels.list[p], left, first - start, end - start,
                     op.by_rows.data + Index{start} * Strip<T>::kStepSums, by_columns_of(op, block, p));
    }
  }
}

// A block takes one step of y, and a thread the run that it took in the products.
template <class T>
__global__ void __launch_bounds__(kThreads)
    add_partial_sums_kernel(const __grid_constant__ StripProducts<T> op,
                            const __grid_constant__ Shares shares) {
  constexpr int kSize = Run<T>::kSize, kStepRows = StripProducts<T>::kStepRows;
  const int k = warp_index(), vector = k / 4 * 16 + k / 2 % 2 * 8 + lane_index() / 4;
  const Index top = op.x.rows - op.panels.list[0].rows + Index{blockIdx.x} * kStepRows;
  const int within = (lane_index() % 4 * 2 + k % 2) * kSize;
  double sums[kSize] = {};
  // Adds the runs that place(k) gives, unless that is null. Several are read at once, to hide the latency.
  const auto add = [&](int first, int last, int stride, auto place) {
    constexpr int kAtOnce = 8;
    for (; first <= last; first += kAtOnce) {
      T entries[kAtOnce][kSize];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        const T* const run = first + k <= last ? place(first + k) : nullptr;
#pragma unroll
        for (int e = 0; e < kSize; ++e) entries[k][e] = run != nullptr ? run[e * stride] : 0;
      }
#pragma unroll
      for (int e = 0; e < kAtOnce * kSize; ++e) sums[e % kSize] += entries[e / kSize][e % kSize];
    }
  };
  const auto row_in = [&](int p) { return static_cast<int>(top - (op.x.rows - op.panels.list[p].rows)); };
  int last = 0;
  while (last + 1 < op.panels.count && row_in(last + 1) >= 0) ++last;
  add(0, last, kThreads, [&](int p) {
    return &op.by_rows[Index{shares.panel_starts[p] + row_in(p) / kStepRows} * Strip<T>::kStepSums +
                       thread_index()];
  });
  // No other panel can have these rows among its columns.
  if (row_in(last) < op.panels.list[last].columns) {
    add(shares.first_blocks[last], shares.last_blocks[last], 1, [&](int block) {
      const T* const run = by_columns_of(op, block, last) + row_in(last) + within + vector * op.edge;
      return shares.starts[block] < shares.starts[block + 1] ? run : nullptr;
    });
  }
#pragma unroll
  for (int e = 0; e < kSize; ++e) {
    if (top + within + e < op.y.rows) op.y(top + within + e, vector) += static_cast<T>(sums[e]);
  }
}

// A step costs as much as the number of strips that reach it, which is less beside the diagonal.
template <class T>
Shares share_out(const typename StripProducts<T>::Panels& panels, int blocks) {
  constexpr Index kStepRows = StripProducts<T>::kStepRows, kStepsInTile = kStrip / kStepRows;
  Shares shares{{}, {}, blocks, {}, {}};
  // Calls visit(steps, strips) for the stretches of steps, in order, that have the same number of strips.
  const auto for_each_stretch = [&](auto visit) {
    for (int p = 0; p < panels.count; ++p) {
      const Index strips = ceil_div(panels.list[p].columns, kStrip), start = shares.panel_starts[p];
      const Index end = start + ceil_div(panels.list[p].rows, kStepRows);
      shares.panel_starts[p + 1] = narrow(end, "steps");
      for (Index k = 1; k <= strips; ++k)
        visit(Range{start + (k - 1) * kStepsInTile, k < strips ? start + k * kStepsInTile : end}, k);
    }
  };
  Index total = 0, done = 0;
  for_each_stretch([&](Range steps, Index strips) { total += steps.size() * strips; });
  int block = 1;
  for_each_stretch([&](Range steps, Index strips) {
    for (; block <= blocks && total * block / blocks <= done + steps.size() * strips; ++block)
      shares.starts[block] = static_cast<int>(steps.begin + (total * block / blocks - done) / strips);
    done += steps.size() * strips;
  });
  const auto block_of = [&](int step) {
    return static_cast<std::uint8_t>(std::upper_bound(shares.starts, shares.starts + blocks, step) -
                                     shares.starts - 1);
  };
  for (int p = 0; p < panels.count; ++p) {
    shares.first_blocks[p] = block_of(shares.panel_starts[p]);
    shares.last_blocks[p] = block_of(shares.panel_starts[p + 1] - 1);
  }
  return shares;
}

}  // namespace

template <class T>
void StripProducts<T>::gpu(const Gpu& gpu) const {
  const Shares shares =
      share_out<T>(panels, std::clamp(gpu.traits->multiprocessors - spare, 1, int{kMostBlocks}));
  expect(x.columns == kColumns && by_columns.size >= by_columns_size(edge) &&
             by_rows.size >= by_rows_size(Index{shares.panel_starts[panels.count]} * kStepRows),
         "the product kernel's shape fits");
  for (const Matrix<T>& panel : std::span(panels.list, static_cast<std::size_t>(panels.count)))
    expect((x.rows - panel.rows) % kColumns == 0, "panels are aligned");
  launch(gpu, strip_products_kernel<T>, {shares.blocks, kThreads, kBytes<Shared<T>>}, *this, shares);
  launch(gpu, add_partial_sums_kernel<T>, {ceil_div(panels.list[0].rows, kStepRows), kThreads}, *this,
         shares);
}

EIG_GPU_FOR(StripProducts, float)
EIG_GPU_FOR(StripProducts, double)

}  // namespace eig::impl
