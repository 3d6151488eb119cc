// A thread block takes one shift. The window of the factorization, 32 rows of 64 columns, stays in registers:
// a thread has two real columns or one complex column, so no product with the pivot column crosses threads.
// Column j lies in slot j mod 64, and the column that enters takes the slot of the pivot that leaves.
//
// The FP64 pipe is the bound, if it need not wait for each pivot's norm and reciprocals. So a step first
// makes the next pivot column, one entry in each lane, from a copy that its owner has published. That
// column's scalars are then formed beside the update of the window and its products with the new pivot.
//
// The back substitution is bound by the traffic of U. It goes 32 rows at a time, through shared memory.
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"
#include "iteration/apply_inverse.hpp"

namespace eig::impl {

namespace {

constexpr int kB = kIterationBand, kLive = 2 * kB;
static_assert(kB == kWarp);

// The reflector I + scale v v^H, where v is the pivot column with `head` as its first entry.
template <class W>
struct Pivot {
  W head, scale;
  double inverse;  // This is 1 / D(j, j).

  // Each lane gives its entry of the column, and all give the entering row's.
  __device__ __forceinline__ static Pivot of(W entry, W last) {
    constexpr double kLeast = ApplyInverse<W>::kLeastPivot;
    const double square = warp_sum(abs2(entry)) + abs2(last);
    const W first = from_lane(entry, 0);
    // A branch here would keep the compiler from mixing these instructions with the window's.
    const bool vanishes = square < kLeast * kLeast;
    const double raised = vanishes ? kLeast * kLeast : square, inverse = copysign(normal_rsqrt(raised), -real(first));
    const W head = first - W(raised * inverse);
    const double factor = vanishes ? 0 : inverse;
    if constexpr (kIsComplex<W>) {
      return {head, conj(head) * (factor * normal_reciprocal(abs2(head))), inverse};
    } else {
      return {head, factor * normal_reciprocal(head), inverse};
    }
  }
};

template <class W>
struct WindowSolver {
  static constexpr int kOwn = 2 / kParts<W>, kThreads = kLive / kOwn, kWarps = kThreads / kWarp;
  // A real pivot column fits in registers beside the window, and is then read only once.
  static constexpr bool kHoldsPivot = !kIsComplex<W>;

  // A thread's entries of a row, which one instruction moves.
  struct alignas(16) Own {
    W of[kOwn];
  };

  // Steps use the two sides in turn.
  struct alignas(16) Shared {
    W pivots[kWarps][2][kB + 2];  // Each warp makes its own copy.
    W ahead[2][kB + 2];           // The next pivot column, before this step's update.
    W passed[2][2];               // That column's multiple of v, and the entry of U^-H x that this step finds.
    W incoming[kB];               // The entries of x that go with the block's entering columns.
    W solved[kLive];              // The entries of x that follow the block in the back substitution.
    W u[kB][kLive + 1];
  };

  // What a step needs of its entering row.
  struct Entering {
    Own own;
    W last, next_first;

    __device__ __forceinline__ static Entering load(const W* row) {
      struct alignas(16) Ends {
        W last, next_first;
      };
      const Ends ends = *reinterpret_cast<const Ends*>(row + BandRows<W>::kLast);
      return {reinterpret_cast<const Own*>(row)[thread_index()], ends.last, ends.next_first};
    }
  };

  const BandRows<W>& band;
  Shared& shared;
  double shift;
  W* x;
  W window[kOwn][kB];
  W rest[kOwn];  // What remains of the entries of x that go with the columns.

  // These pass from step to step.
  Pivot<W> pivot;
  W held[kB];    // The pivot column in the window,
  W bottom;      // and in the entering row.
  W sums[kOwn];  // Its products with the columns, over rows 1 to 31.
  Entering entering;

  __device__ __forceinline__ static int slot(int c) { return thread_index() * kOwn + c; }
  __device__ __forceinline__ static void synchronize() { kWarps == 1 ? __syncwarp() : __syncthreads(); }
  __device__ __forceinline__ W entry_of_x(Index i) const { return i < band.n() ? x[i] : W{}; }
  __device__ __forceinline__ W* pivots(int side) const { return shared.pivots[kWarps == 1 ? 0 : warp_index()][side]; }

  __device__ __forceinline__ void restart() {
    synchronize();
#pragma unroll
    for (int c = 0; c < kOwn; ++c) {
      shared.solved[slot(c)] = W{};
      rest[c] = entry_of_x(slot(c));
#pragma unroll
      for (int i = 0; i < kB; ++i) window[c][i] = band.rows(slot(c), i) - W(slot(c) == i ? shift : 0);
    }
  }

  __device__ __forceinline__ void save(W* to) const {
#pragma unroll
    for (int i = 0; i < kB; ++i) {
      Own row;
#pragma unroll
      for (int c = 0; c < kOwn; ++c) row.of[c] = window[c][i];
      store_once(reinterpret_cast<Own*>(to + i * kLive) + thread_index(), row);
    }
  }
  __device__ __forceinline__ void restore(const W* from) {
#pragma unroll
    for (int i = 0; i < kB; ++i) {
      const Own row = load_once(reinterpret_cast<const Own*>(from + i * kLive) + thread_index());
#pragma unroll
      for (int c = 0; c < kOwn; ++c) window[c][i] = row.of[c];
    }
  }

  // The column is a thread's column kC.
  template <int kC>
  __device__ __forceinline__ void publish_column(int column, W* to) const {
    if (slot(kC) != column % kLive) return;
#pragma unroll
    for (int i = 0; i < kB; ++i) to[i] = window[kC][i];
  }

  // Takes step t of a block, whose pivot is in `pivot_slot`, and returns the thread's entries of that row of U.
  // Lane t gets that row's entry of D^-2 U^-H x in `found`.
  template <int kSide>
  __device__ __forceinline__ Own step(int t, int pivot_slot, const W* next_row, W& found) {
    constexpr int kPivot = kSide % kOwn, kAhead = (kSide + 1) % kOwn;
    const int lane = lane_index(), offset = (slot(kPivot) - pivot_slot) & (kLive - 1);
    Entering now = entering;
    entering = Entering::load(next_row);
    now.own.of[kPivot] -= W(offset == kB ? shift : 0);

    // The entering column is added to what rounding leaves of the pivot column.
    Own weights, u;
#pragma unroll
    for (int c = 0; c < kOwn; ++c) {
      const W partial = multiply_add(conj(bottom), now.own.of[c], sums[c]);
      weights.of[c] = pivot.scale * multiply_add(conj(pivot.head), window[c][0], partial);
    }
    if (slot(kAhead) == (pivot_slot + 1) % kLive) {
      shared.passed[kSide][0] = weights.of[kAhead];
      shared.ahead[kSide][kB] = now.own.of[kAhead];
    }
    if (offset == 0) shared.passed[kSide][1] = rest[kPivot];
    synchronize();

    const W weight = shared.passed[kSide][0], known = shared.passed[kSide][1];
    const W below = pivots(kSide)[lane + 1];
    const W entry = multiply_add(lane == kB - 1 ? bottom : below, weight, shared.ahead[kSide][lane + 1]);
    pivots(1 - kSide)[lane] = entry;
    __syncwarp();

    const W of_entering = pivot.scale * (conj(bottom) * now.last), incoming = shared.incoming[t];
#pragma unroll
    for (int c = 0; c < kOwn; ++c) {
      const bool enters = c == kPivot && offset == 0;
      u.of[c] = multiply_add(pivot.head, enters ? of_entering : weights.of[c], enters ? W{} : window[c][0]) * pivot.inverse;
      rest[c] = multiply_add(-conj(u.of[c]), known, enters ? incoming : rest[c]);
    }
    const W scaled = known * (pivot.inverse * pivot.inverse);
    found = lane == t ? scaled : found;
    pivot = Pivot<W>::of(entry, now.next_first);

    W halves[kOwn][2] = {};
#pragma unroll
    for (int i = 0; i < kB; ++i) {
      const W v = i == kB - 1 ? bottom : kHoldsPivot ? held[(i + 1) % kB] : pivots(kSide)[i + 1];
      held[i] = pivots(1 - kSide)[i];
#pragma unroll
      for (int c = 0; c < kOwn; ++c) {
        window[c][i] = multiply_add(v, weights.of[c], i == kB - 1 ? now.own.of[c] : window[c][(i + 1) % kB]);
        if (i > 0) halves[c][i % 2] = multiply_add(conj(held[i]), window[c][i], halves[c][i % 2]);
      }
    }
#pragma unroll
    for (int c = 0; c < kOwn; ++c) sums[c] = halves[c][0] + halves[c][1];
    bottom = now.next_first;
    publish_column<kPivot>(pivot_slot + 2, shared.ahead[1 - kSide]);
    return u;
  }

  // With `solves`, x becomes D^-2 U^-H x on these rows.
  __device__ __forceinline__ void factor(Range blocks, bool solves, W* kept) {
    const int lane = lane_index(), first = static_cast<int>(blocks.begin % 2) * kB;
    const W* row = band.rows.at(0, (blocks.begin + 1) * kB);

    synchronize();
    publish_column<0>(first, shared.ahead[1]);
    publish_column<1 % kOwn>(first + 1, shared.ahead[0]);
    synchronize();
    bottom = row[BandRows<W>::kNextFirst - BandRows<W>::kLength];
    pivot = Pivot<W>::of(pivots(0)[lane] = shared.ahead[1][lane], bottom);
    synchronize();
#pragma unroll
    for (int c = 0; c < kOwn; ++c) sums[c] = W{};
#pragma unroll
    for (int i = 1; i < kB; ++i) {
      held[i] = pivots(0)[i];
#pragma unroll
      for (int c = 0; c < kOwn; ++c) sums[c] = multiply_add(conj(held[i]), window[c][i], sums[c]);
    }
    entering = Entering::load(row);

    const bool moves_x = solves && warp_index() == 0;
    W incoming = moves_x ? entry_of_x((blocks.begin + 2) * kB + lane) : W{};
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      const int half = static_cast<int>(block % 2) * kB;
      synchronize();
      if (warp_index() == 0) shared.incoming[lane] = incoming;
      if (moves_x) incoming = entry_of_x((block + 3) * kB + lane);
      W found{};
#pragma unroll 1
      for (int t = 0; t < kB; t += 2, row += 2 * BandRows<W>::kLength) {
        Own* const out = reinterpret_cast<Own*>(kept + t * kLive) + thread_index();
        const Own even = step<0>(t, half + t, row + BandRows<W>::kLength, found);
        if (kept != nullptr) store_once(out, even);
        const Own odd = step<1>(t + 1, half + t + 1, row + 2 * BandRows<W>::kLength, found);
        if (kept != nullptr) store_once(out + kThreads, odd);
      }
      if (moves_x && block * kB + lane < band.n()) x[block * kB + lane] = found;
      if (kept != nullptr) kept += Segments::kBlockSize;
    }
  }

  // The window's registers fetch a block while the first warp solves the one after it, a row in each lane.
  __device__ __forceinline__ void substitute_back(Range blocks, const W* kept) {
    const int lane = lane_index();
    kept += (blocks.size() - 1) * Segments::kBlockSize;
    restore(kept);
    W next = warp_index() == 0 ? entry_of_x((blocks.end - 1) * kB + lane) : W{};
    for (Index block = blocks.end - 1; block >= blocks.begin; --block) {
      W sum = next;
      synchronize();
      // Row m of the block, or of those after it, goes with entry m mod 64.
#pragma unroll
      for (int i = 0; i < kB; ++i) {
#pragma unroll
        for (int c = 0; c < kOwn; ++c) shared.u[i][slot(c) ^ (block % 2 * kB)] = window[c][i];
      }
      if (block > blocks.begin) {
        restore(kept -= Segments::kBlockSize);
        if (warp_index() == 0) next = x[(block - 1) * kB + lane];
      }
      synchronize();
      if (warp_index() > 0) continue;

      W far[4] = {};
#pragma unroll
      for (int m = kB; m < kB + kLive; ++m) {
        const W u = shared.u[lane][m % kLive];
        far[m % 4] = multiply_add(m - lane <= kLive ? u : W{}, shared.solved[m - kB], far[m % 4]);
      }
      sum -= (far[0] + far[1]) + (far[2] + far[3]);
#pragma unroll
      for (int m = kB - 1; m > 0; --m) {
        const W u = shared.u[lane][m];
        sum = multiply_add(lane < m ? -u : W{}, from_lane(sum, m), sum);
      }
      if (block * kB + lane < band.n()) x[block * kB + lane] = sum;
      __syncwarp();
      shared.solved[kB + lane] = shared.solved[lane];
      shared.solved[lane] = sum;
    }
  }
};

template <class W>
__global__ void __launch_bounds__(WindowSolver<W>::kThreads, ApplyInverse<W>::kPerMultiprocessor)
    apply_inverse_kernel(const __grid_constant__ ApplyInverse<W> op) {
  __shared__ typename WindowSolver<W>::Shared shared;
  for (Index k = blockIdx.x; k < op.jobs.size; k += gridDim.x) {
    WindowSolver<W> solver{op.band, shared, op.jobs[k].shift, op.x.at(0, op.jobs[k].column)};
    op.visit_segments(solver, op.work.at(0, blockIdx.x));
  }
}

}  // namespace

template <class W>
void ApplyInverse<W>::gpu(const Gpu& gpu) const {
  launch(gpu, apply_inverse_kernel<W>, {lesser(work.columns, jobs.size), WindowSolver<W>::kThreads}, *this);
}

EIG_GPU_FOR(ApplyInverse, double)
EIG_GPU_FOR(ApplyInverse, Complex128)

}  // namespace eig::impl
