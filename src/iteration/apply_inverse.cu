// A thread block takes one shift. The window of the factorization, 32 rows of 64 columns, stays in registers:
// a thread has two real columns or one complex column, so no product with the pivot column crosses threads.
// Column j lies in slot j mod 64, and the column that enters takes the slot of the pivot that leaves.
//
// The FP64 pipe is the bound, if it need not wait for each pivot's norm and reciprocals. So the next few
// pivot columns are also kept as a panel, with row i in lane i mod 32. A step updates the panel first, and
// then forms the next pivot's scalars beside the update of the window.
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

  // Each lane gives its entry of the column, which starts in `first_lane`. All give the entering row's.
  __device__ __forceinline__ static Pivot of(W entry, int first_lane, W last) {
    constexpr double kLeast = ApplyInverse<W>::kLeastPivot;
    const double square = quick_warp_sum(abs2(entry), abs2(last));
    const W first = from_lane(entry, first_lane);
    // A branch here would keep the compiler from mixing these instructions with the window's.
    const bool vanishes = square < kLeast * kLeast;
    const double raised = vanishes ? kLeast * kLeast : square,
                 inverse = copysign(normal_rsqrt(raised), -real(first));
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
  // Publishing columns is dear, and costs as much for a panel as for one.
  static constexpr int kPanel = 4;

  // A thread's entries of a row, which one instruction moves.
  struct alignas(16) Own {
    W of[kOwn];
  };

  // What a panel column's owner tells the lanes in each step.
  struct alignas(16) Passed {
    W weight, entering;
  };

  // Steps use the two sides in turn.
  struct alignas(16) Shared {
    W pivots[kWarps][2][kB];  // Each warp makes its own copy.
    W panel[kPanel][kB + 2];
    Passed passed[2][kPanel];
    W known[2];       // The entry of U^-H x that this step finds.
    W incoming[kB];   // The entries of x that go with the block's entering columns.
    W solved[kLive];  // The entries of x that follow the block in the back substitution.
    W u[kB][kLive + 1];
  };

  // What a step needs of its entering row.
  struct alignas(16) Ends {
    W last, next_first;
  };

  const BandRows<W>& band;
  Shared& shared;
  double shift;
  W* x;
  W window[kOwn][kB];
  W rest[kOwn];  // What remains of the entries of x that go with the columns.

  // These pass from step to step.
  Pivot<W> pivot;
  W in_lane;  // The pivot column's entry in the lane's row,
  W bottom;   // and that in the entering row.
  W panel[kPanel];
  W sums[kOwn];  // The pivot column's products with the columns, over rows 1 to 31.
  Own entering;
  Ends ends;

  // Returns how far a thread's column c lies after the first of a block whose slots start at `first`. A real
  // thread swaps its columns after each block, so the panel always comes from its column 0.
  __device__ __forceinline__ static int place(int c, int first) {
    return (thread_index() + c * kThreads + 1 + (kOwn == 1 ? first : 0)) % kLive;
  }
  __device__ __forceinline__ static int first_slot(Index block) { return static_cast<int>(block % 2) * kB; }
  __device__ __forceinline__ static void synchronize() { kWarps == 1 ? __syncwarp() : __syncthreads(); }
  __device__ __forceinline__ W entry_of_x(Index i) const { return i < band.n() ? x[i] : W{}; }
  __device__ __forceinline__ W* pivots(int side) const {
    return shared.pivots[kWarps == 1 ? 0 : warp_index()][side];
  }

  __device__ __forceinline__ void restart() {
    synchronize();
#pragma unroll
    for (int c = 0; c < kOwn; ++c) {
      const int j = place(c, 0);
      shared.solved[j] = W{};
      rest[c] = entry_of_x(j);
#pragma unroll
      for (int i = 0; i < kB; ++i) window[c][i] = band.rows(j, i) - W(j == i ? shift : 0);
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

  __device__ __forceinline__ void load_entering(const W* row, int first) {
#pragma unroll
    for (int c = 0; c < kOwn; ++c) entering.of[c] = row[place(c, first) ^ first];
    ends = *reinterpret_cast<const Ends*>(row + BandRows<W>::kLast);
  }

  __device__ __forceinline__ void publish_column_if(bool wanted, int c, W* to) const {
#pragma unroll
    for (int i = 0; i < kB; i += kOwn) {
      Own run;
#pragma unroll
      for (int e = 0; e < kOwn; ++e) run.of[e] = window[c][i + e];
      store_shared_if(wanted, reinterpret_cast<Own*>(to + i), run);
    }
  }

  __device__ __forceinline__ void multiply_by_pivot(int side) {
    W halves[kOwn][2] = {};
#pragma unroll
    for (int i = 1; i < kB; ++i) {
      const W v = pivots(side)[i];
#pragma unroll
      for (int c = 0; c < kOwn; ++c) halves[c][i % 2] = multiply_add(conj(v), window[c][i], halves[c][i % 2]);
    }
#pragma unroll
    for (int c = 0; c < kOwn; ++c) sums[c] = halves[c][0] + halves[c][1];
  }

  // Takes step t of a block, which is step k of its panel, and returns the thread's entries of that row of U.
  // Lane t gets that row's entry of D^-2 U^-H x in `found`.
  __device__ __forceinline__ Own step(int k, int t, int first, const W* row, W& found) {
    const int lane = lane_index(), side = k % 2, in_panel = place(0, first) - (t - k) - 1;
    const bool owns_panel = in_panel >= 0 && in_panel < kPanel;
    if (k == 0) publish_column_if(owns_panel, 0, shared.panel[in_panel]);
    Own now = entering, weights, u;
    const Ends now_ends = ends;
    load_entering(row + BandRows<W>::kLength, first);

    // The entering column is added to what rounding leaves of the pivot column.
    bool enters[kOwn];
#pragma unroll
    for (int c = 0; c < kOwn; ++c) {
      enters[c] = (c == 0 || k == 0) && place(c, first) == t;
      if (c == kOwn - 1 || k == 0) now.of[c] -= W(place(c, first) == t + kB ? shift : 0);
      const W partial = multiply_add(conj(bottom), now.of[c], sums[c]);
      weights.of[c] = pivot.scale * multiply_add(conj(pivot.head), window[c][0], partial);
      if (enters[c]) shared.known[side] = rest[c];
    }
    if (owns_panel) shared.passed[side][in_panel] = {weights.of[0], now.of[0]};
    synchronize();

    const W v_in_lane = lane == t ? bottom : in_lane, known = shared.known[side];
#pragma unroll
    for (int p = 0; p < kPanel; ++p) {
      if (k == 0) panel[p] = shared.panel[p][(lane - t) & (kB - 1)];
      if (p < k) continue;
      const Passed passed = shared.passed[side][p];
      panel[p] = multiply_add(v_in_lane, passed.weight, lane == t ? passed.entering : panel[p]);
    }
    pivots(1 - side)[(lane - t - 1) & (kB - 1)] = in_lane = panel[k];
    __syncwarp();

    const W of_entering = pivot.scale * (conj(bottom) * now_ends.last), incoming = shared.incoming[t];
#pragma unroll
    for (int c = 0; c < kOwn; ++c) {
      u.of[c] =
          multiply_add(pivot.head, enters[c] ? of_entering : weights.of[c], enters[c] ? W{} : window[c][0]) *
          pivot.inverse;
      rest[c] = multiply_add(-conj(u.of[c]), known, enters[c] ? incoming : rest[c]);
    }
    const W scaled = known * (pivot.inverse * pivot.inverse);
    found = lane == t ? scaled : found;
    pivot = Pivot<W>::of(in_lane, t + 1, now_ends.next_first);

#pragma unroll
    for (int i = 0; i < kB; ++i) {
      const W v = i == kB - 1 ? bottom : pivots(side)[(i + 1) % kB];
#pragma unroll
      for (int c = 0; c < kOwn; ++c)
        window[c][i] = multiply_add(v, weights.of[c], i == kB - 1 ? now.of[c] : window[c][(i + 1) % kB]);
    }
    multiply_by_pivot(1 - side);
    bottom = now_ends.next_first;
    return u;
  }

  __device__ __forceinline__ void swap_columns() {
    const auto swap = [](W& a, W& b) {
      const W old = a;
      a = b, b = old;
    };
#pragma unroll
    for (int i = 0; i < kB; ++i) swap(window[0][i], window[kOwn - 1][i]);
    swap(rest[0], rest[kOwn - 1]);
    swap(sums[0], sums[kOwn - 1]);
    swap(entering.of[0], entering.of[kOwn - 1]);
  }

  // With `solves`, x becomes D^-2 U^-H x on these rows.
  __device__ __forceinline__ void factor(Range blocks, bool solves, W* kept) {
    const int lane = lane_index();
    const W* row = band.rows.at(0, (blocks.begin + 1) * kB);

    synchronize();
    publish_column_if(place(kOwn - 1, first_slot(blocks.begin)) == 0, kOwn - 1, shared.panel[0]);
    synchronize();
    bottom = row[BandRows<W>::kNextFirst - BandRows<W>::kLength];
    pivots(0)[lane] = in_lane = shared.panel[0][lane];
    pivot = Pivot<W>::of(in_lane, 0, bottom);
    synchronize();
    multiply_by_pivot(0);
    load_entering(row, first_slot(blocks.begin));

    const bool moves_x = solves && warp_index() == 0;
    W incoming = moves_x ? entry_of_x((blocks.begin + 2) * kB + lane) : W{};
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      synchronize();
      if (warp_index() == 0) shared.incoming[lane] = incoming;
      if (moves_x) incoming = entry_of_x((block + 3) * kB + lane);
      W found{};
#pragma unroll 1
      for (int t = 0; t < kB; t += kPanel, row += kPanel * BandRows<W>::kLength) {
        Own* const out = reinterpret_cast<Own*>(kept + t * kLive) + thread_index();
#pragma unroll
        for (int k = 0; k < kPanel; ++k) {
          const Own u = step(k, t + k, first_slot(block), row + k * BandRows<W>::kLength, found);
          if (kept != nullptr) store_once(out + k * kThreads, u);
        }
      }
      if (moves_x && block * kB + lane < band.n()) x[block * kB + lane] = found;
      if (kept != nullptr) kept += Segments::kBlockSize;
      swap_columns();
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
        for (int c = 0; c < kOwn; ++c) shared.u[i][place(c, first_slot(block))] = window[c][i];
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
