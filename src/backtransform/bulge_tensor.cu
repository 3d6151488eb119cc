// The bulge reflectors on the FP64 tensor cores, whose rate is the bound; 64 of every 72 flops are useful.
// These figures are for a band of 64. For one of 32, the window is 160 rows, and 32 of every 40 flops are
// useful.
//
// A warp keeps a window of 192 rows of 16 columns in registers, transposed, as 24 fragments that serve both
// as the left operand of D = X^T Z^T and as the accumulator of X^T -= D V^T. For a complex type the 16 are
// the real and the imaginary parts of 8 columns. The warp applies one step of a group of 128 sweeps, and
// slides down by 64 rows. Z and V come through shared memory, packed beforehand in the order of their use.
//
// For a band of 128 the window is 256 rows, and a team of two warps holds it, each with every other fragment.
// They add their parts of D through shared memory.
//
// Two warps share a tensor core, and each must keep it busy while the other moves data. So no barrier stops
// the whole block, and rows leave and enter through shared memory, a few at a time between the products.
//
// A thread block takes one group on one tile of columns. These jobs are handed out by ticket, and a job
// trails the group before it by a few steps, so that a narrow slab fills the card with several groups at
// once.
#include "backtransform/bulge_kernels.hpp"
#include "device/cuda/async_copy.cuh"
#include "device/cuda/launch.cuh"
#include "device/cuda/warp.cuh"

namespace eig::impl {

namespace {

constexpr int kGroup = TensorShape::kGroup;
constexpr int kMerged = TensorShape::kMerged, kTile = 8;
constexpr int kWarps = TensorShape::kWarps, kThreads = kWarps * kWarp;
constexpr int kMerges = kGroup / kMerged;  // Merges in one step of one group.
constexpr int kExchanges = 4;              // Rows leave and enter in so many parts.
constexpr int kReportEvery = 4;            // Steps between reports; each costs a memory fence.
constexpr int kSlots = 4;                  // Slots in the ring.
constexpr int kFinished = 1 << 30;
// Cards from the H100 on have the shared memory to fetch as far ahead for a team as for a lone warp. The host
// asks for that much if the card has it.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
constexpr bool kHasLargeShared = false;
#else
constexpr bool kHasLargeShared = true;
#endif

template <class T>
constexpr int kWarpColumns = TensorShape::columns(kIsComplex<T>, TensorShape::kBandwidth) / kWarps;

// The sizes that follow from the bandwidth.
template <class T, int kB>
struct Sizes {
  static constexpr int kSpan = kB + kMerged, kSpanTiles = kSpan / kTile;
  static constexpr int kPackThreads = round_up(greater(kSpan, 3 * kWarp), kWarp);
  // These count one warp's share of the rows.
  static constexpr int kTeam = TensorShape::team(kB), kStepRows = kB / kTeam, kStepTiles = kStepRows / kTile;
  static constexpr int kKeptTiles = kGroup / kTile / kTeam, kWindowTiles = kStepTiles + kKeptTiles;
  static constexpr int kStagedLd = kStepRows + 8;  // This keeps a fragment's lanes on different banks.
  // These count double2s. A merge has two factors, and a load is one, two or four of those.
  static constexpr int kMergeSize = TensorShape::packed<T>(kB) / 2, kFactorSize = kMergeSize / 2,
                       kLoadSize = TensorShape::packed<double>(kB) / (kHasLargeShared ? 1 : kTeam);
  static constexpr int kRingSize = kSlots * kLoadSize, kTeamSumsSize = kTeam > 1 ? 2 * 2 * kThreads : 0;
  static constexpr Index kShared =
      (kRingSize + kTeamSumsSize) * kBytes<double2> + kWarps * kWarpColumns<T> * kStagedLd * kBytes<T>;
  static_assert(kShared <= (kHasLargeShared ? 226 << 10 : TensorShape::kSharedBytes));
};

// A merge holds the fragments of Z^T and then those of -V^T, each with its real part first. This gives where
// a lane's pair of doubles lies, counted from the lane's first in that factor.
enum Factor { kZ, kV };
template <class T, int kB>
__device__ constexpr int place(int part, int tile) {
  return (part * Sizes<T, kB>::kSpanTiles + tile) * kWarp;
}

// A block makes one merge.
template <class T, int kB>
__global__ void __launch_bounds__(Sizes<T, kB>::kPackThreads) pack_kernel(Sweeps<T> sweeps, double2* packed) {
  using W = Wide<T>;
  using S = Sizes<T, kB>;
  constexpr int kPackThreads = S::kPackThreads;
  static_assert(kMerged == kTile);
  __shared__ W v[kMerged][S::kSpan + 1], gram[kMerged][kMerged];
  const int me = thread_index(), g = lane_index() / 4, t = lane_index() % 4 * 2;
  const Index merge = blockIdx.x, step = merge / kMerges % sweeps.steps();
  const Index group_top = merge / kMerges / sweeps.steps() * kGroup;
  if (group_top + step * kB >= sweeps.stored.rows) return;
  const Index first = group_top + (kMerges - 1 - merge % kMerges) * kMerged;
  const auto put = [out = packed + merge * S::kMergeSize + lane_index()](Factor factor, int tile, W x, W y) {
    out[factor * S::kFactorSize + place<T, kB>(0, tile)] = {real(x), real(y)};
    if constexpr (kIsComplex<T>) out[factor * S::kFactorSize + place<T, kB>(1, tile)] = {imag(x), imag(y)};
  };

  for (int e = me; e < kMerged * S::kSpan; e += kPackThreads) {
    const int k = e / S::kSpan, i = e % S::kSpan;
    v[k][i] = convert<W>(sweeps.entry(first + k, step, i - k));
  }
  __syncthreads();
  for (int tile = warp_index(); tile < S::kSpanTiles; tile += kPackThreads / kWarp)
    put(kV, tile, -v[t][tile * kTile + g], -v[t + 1][tile * kTile + g]);
  if (const int k = me / kMerged, p = me % kMerged; k < p) {
    W sum{};
    for (int i = p; i < k + kB; ++i) sum = multiply_add(conj(v[k][i]), v[p][i], sum);
    gram[k][p] = sum;
  } else if (k == p) {
    gram[k][k] = convert<W>(sweeps.tau(first + k, step));
  }
  __syncthreads();

  // z_k = tau_k (v_k^H - sum over p > k of (v_k^H v_p) z_p), in place.
  if (me < S::kSpan) {
    for (int k = kMerged - 1; k >= 0; --k) {
      W sum = conj(v[k][me]);
      for (int p = k + 1; p < kMerged; ++p) sum = multiply_add(-gram[k][p], v[p][me], sum);
      v[k][me] = gram[k][k] * sum;
    }
  }
  __syncthreads();
  for (int tile = warp_index(); tile < S::kSpanTiles; tile += kPackThreads / kWarp)
    put(kZ, tile, v[g][tile * kTile + t], v[g][tile * kTile + t + 1]);
}

// Calls body<k>() for k < kCount. A pragma gives up on a loop of this size.
template <int kCount, class Body>
__device__ __forceinline__ void unrolled(Body body) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(body);
    body.template operator()<kCount - 1>();
  }
}

// Brings a job's merges through shared memory, in loads that count from the step's first. The warps take
// turns to fetch, half a ring ahead, and so may drift nearly as far apart.
template <class T, int kB>
struct Ring {
  using S = Sizes<T, kB>;
  static constexpr int kInLoad = S::kLoadSize / S::kFactorSize, kLoads = 2 * kMerges / kInLoad,
                       kAhead = kSlots / 2;
  static_assert(kWarps / 2 == kSlots, "the same threads start all barriers");
  static_assert(kLoads % (2 * kSlots) == 0, "every step sees the barriers in the same phases");

  struct Barriers {
    Barrier filled[kSlots], emptied[kSlots], summed[kWarps / 2];
  };

  Barriers& barriers;
  const double2* packed;  // The step's first merge.
  int warp;
  bool is_last_step = false;

  __device__ __forceinline__ void start() const {
    if (thread_index() < kSlots) {
      barriers.filled[thread_index()].expect(Barrier::kCopyArrivals);
      barriers.emptied[thread_index()].expect(kThreads);
      if constexpr (S::kTeam > 1) barriers.summed[thread_index()].expect(2 * kWarp);
    }
    __syncthreads();
    unrolled<kAhead>([&]<int kLoad>() { fetch<kLoad>(); });
  }

  // Waits for one of the step's factors, and returns this lane's start in it.
  template <int kFactor>
  __device__ __forceinline__ const double2* enter() const {
    constexpr int kLoad = kFactor / kInLoad;
    if constexpr (kFactor % kInLoad == 0) {
      if (job_has(kLoad + kAhead)) fetch<kLoad + kAhead>();
      barriers.filled[kLoad % kSlots].await(kLoad / kSlots);
    }
    return slot_of(kLoad) + kFactor % kInLoad * S::kFactorSize + lane_index();
  }

  // Every lane arrives, because racecheck follows neither a lane that stands for its warp nor a named
  // barrier. Without the condition, ptxas 13.0 spills part of the window.
  template <int kFactor>
  __device__ __forceinline__ void leave() const {
    constexpr int kLoad = kFactor / kInLoad;
    if ((kFactor + 1) % kInLoad == 0 && job_has(kLoad + kSlots)) barriers.emptied[kLoad % kSlots].arrive();
  }

  // Adds the other warp's part of D. Two places alternate, so that one barrier a merge is enough.
  template <int kMerge>
  __device__ __forceinline__ void sum_in_team(double (&d)[4]) const {
    double2* const sums = dynamic_shared<double2>() + S::kRingSize + kMerge % 2 * 2 * kThreads;
    const int me = thread_index(), other = me ^ kWarp;
    sums[me] = {d[0], d[1]}, sums[me + kThreads] = {d[2], d[3]};
    barriers.summed[warp / 2].arrive();
    barriers.summed[warp / 2].await(kMerge);
    const double2 low = sums[other], high = sums[other + kThreads];
    d[0] += low.x, d[1] += low.y, d[2] += high.x, d[3] += high.y;
  }

 private:
  __device__ static double2* slot_of(int load) {
    return dynamic_shared<double2>() + load % kSlots * S::kLoadSize;
  }

  __device__ __forceinline__ bool job_has(int load) const { return load < kLoads || !is_last_step; }

  template <int kLoad>
  __device__ __forceinline__ void fetch() const {
    if (warp != kLoad % kWarps) return;
    barriers.emptied[kLoad % kSlots].await(kLoad / kSlots - 1);
    barriers.filled[kLoad % kSlots].template copy<S::kLoadSize>(slot_of(kLoad),
                                                                packed + kLoad * S::kLoadSize);
  }
};

// A warp's window on its columns of the slab.
template <class T, int kB>
struct Window {
  using S = Sizes<T, kB>;
  struct alignas(sizeof(T) == 4 ? 8 : 16) Pair {
    T first, second;
  };

  double tiles[S::kWindowTiles][4];
  T* x;       // The window's top row, in the warp's first column.
  T* staged;  // The rows that have left the window, and then those that enter next.
  Index ld;
  int rows, columns;  // The slab's size, from x on.
  int member;         // This warp's place in its team.

  // Calls move(staged, stored, is_inside) for this lane's 16-byte runs, in one of kExchanges parts of a
  // step's rows that begin `top` rows down.
  template <class Move>
  __device__ __forceinline__ void for_runs(int top, int part, Move move) const {
    constexpr int kPerRun = 16 / sizeof(T), kLanes = lesser(S::kStepRows / kPerRun, kWarp),
                  kAtOnce = kWarp / kLanes;
    constexpr int kPartColumns = kWarpColumns<T> / kExchanges;
    const int lane = fresh_lane(), i = lane % kLanes * kPerRun, j = part * kPartColumns + lane / kLanes;
    const int row = top + (S::kTeam > 1 ? (i / kTile * S::kTeam + member) * kTile + i % kTile : i);
    T* stored = x + row + j * ld;
#pragma unroll
    for (int c = 0; c < kPartColumns; c += kAtOnce, stored += kAtOnce * ld) {
#pragma unroll
      for (int r = 0; r < S::kStepRows; r += kLanes * kPerRun)
        move(staged + (j + c) * S::kStagedLd + i + r, stored + r * S::kTeam,
             j + c < columns && row + r * S::kTeam < rows);
    }
  }

  __device__ __forceinline__ void fetch(int top, int part) const {
    for_runs(top, part,
             [](T* near, const T* stored, bool inside) { stream_async(near, stored, inside ? 16 : 0); });
    if (part == kExchanges - 1) commit_copies();
  }

  // Writes the rows that have left.
  __device__ __forceinline__ void store(int part) const {
    for_runs(-kB, part, [](const T* near, T* stored, bool inside) {
      const int4 run = *reinterpret_cast<const int4*>(near);
      if (inside) __stcs(reinterpret_cast<int4*>(stored), run);
    });
  }

  // A step's rows leave from the top, and the staged ones enter.
  __device__ __forceinline__ void slide() {
    await_committed_copies();
    __syncwarp();
    const int lane = fresh_lane();
    T* const mine = staged + lane / 4 * S::kStagedLd + lane % 4 * 2;
#pragma unroll
    for (int k = 0; k < S::kStepTiles; ++k) {
      const double(&top)[4] = tiles[k];
      Pair& low = *reinterpret_cast<Pair*>(mine + k * kTile);
      double next[4] = {real(low.first), real(low.second), imag(low.first), imag(low.second)};
      low = {convert<T>(Complex128(top[0], top[2])), convert<T>(Complex128(top[1], top[3]))};
      if constexpr (!kIsComplex<T>) {
        Pair& high = *reinterpret_cast<Pair*>(mine + k * kTile + 8 * S::kStagedLd);
        next[2] = high.first, next[3] = high.second;
        high = {convert<T>(top[2]), convert<T>(top[3])};
      }
#pragma unroll
      for (int to = k; to < S::kWindowTiles; to += S::kStepTiles) {
#pragma unroll
        for (int e = 0; e < 4; ++e)
          tiles[to][e] = to < S::kKeptTiles ? tiles[to + S::kStepTiles][e] : next[e];
      }
    }
    __syncwarp();
  }

  // Calls use(k, tile, at) for this warp's tiles in a merge that starts at the team's tile kTop. `at` counts
  // the merge's tiles, less `member`. Of a team, one warp lacks the first tile or the last.
  template <int kTop, class Use>
  __device__ __forceinline__ void for_span(Use use) {
    constexpr int kOdd = kTop % S::kTeam, kLacking = kOdd == 1 ? 0 : S::kStepTiles;
#pragma unroll
    for (int k = 0; k <= S::kStepTiles; ++k) {
      if (S::kTeam == 1 || k != kLacking || member == kOdd)
        use(k, tiles[kTop / S::kTeam + k], k * S::kTeam - kOdd);
    }
  }

  // X -= V (Z X). Z X is made of two sums, one for each part of a complex Z. Adding them puts it in the order
  // of a left operand, which the compiler would otherwise do for each use.
  template <int kMerge>
  __device__ __forceinline__ void reflect(const Ring<T, kB>& ring) {
    constexpr int kTop = kMerges - 1 - kMerge;
    double sums[2][4] = {};
    const double2* const z = ring.template enter<2 * kMerge + kZ>() + member * kWarp;
    for_span<kTop>([&](int k, const double(&tile)[4], int at) {
#pragma unroll
      for (int part = 0; part < kParts<T>; ++part)
        mma(sums[kIsComplex<T> ? part : k % 2], {tile[0], tile[2], tile[1], tile[3]},
            z[place<T, kB>(part, at)]);
    });
    ring.template leave<2 * kMerge + kZ>();
    if constexpr (kIsComplex<T>) times_i(sums[1]);
    double d[4];
#pragma unroll
    for (int e = 0; e < 4; ++e) d[e] = sums[0][e] + sums[1][e];
    if constexpr (S::kTeam > 1) ring.template sum_in_team<kMerge>(d);

    const double2* const v = ring.template enter<2 * kMerge + kV>() + member * kWarp;
#pragma unroll
    for (int part = 0; part < kParts<T>; ++part) {
      if (part > 0) times_i(d);
      for_span<kTop>([&](int, double(&tile)[4], int at) {
        mma(tile, {d[0], d[2], d[1], d[3]}, v[place<T, kB>(part, at)]);
      });
    }
    ring.template leave<2 * kMerge + kV>();
  }

  __device__ __forceinline__ static void times_i(double (&tile)[4]) {
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const double re = tile[e];
      tile[e] = -tile[e + 2], tile[e + 2] = re;
    }
  }
};

// `done` is this warp's count of stored steps; `done_before`, if not null, its count in the group before.
template <class T, int kB>
__device__ __forceinline__ void run_job(Window<T, kB>& window, Ring<T, kB>& ring, int* done,
                                        int* done_before) {
  static_assert(kGroup % kB == 0);
  // The group before starts 128 rows further down; its step k stores the rows that enter here in step k - 1.
  int seen = done_before == nullptr ? kFinished : 0;
  // This avoids await(): the compiler spills less around a loop that the whole warp leaves together.
  const auto trail = [&](int step) {
    while (seen < step + 2) seen = from_lane(published(*done_before), 0);
  };
  const auto report = [&](int steps) {
    __syncwarp();
    if (lane_index() == 0) publish(*done, steps);
  };

  ring.start();
  trail(-1);
#pragma unroll
  for (int top = 0; top < kB + kGroup; top += kB) {
    unrolled<kExchanges>([&]<int kPart>() { window.fetch(top, kPart); });
    window.slide();
  }
  for (int step = 0; window.rows > 0; ++step) {
    trail(step);
    ring.is_last_step = window.rows <= kB;
    unrolled<kMerges>([&]<int kMerge>() {
      if constexpr (kMerge % 2 == 0 && kMerge / 2 < kExchanges) {
        if (step > 0) window.store(kMerge / 2);
        window.fetch(kB + kGroup, kMerge / 2);
      }
      if (kMerge == 2 * kExchanges + 2 && (step + ring.warp / 4) % kReportEvery == 2) report(step);
      window.template reflect<kMerge>(ring);
    });
    window.slide();
    window.x += kB, window.rows -= kB;
    ring.packed += kMerges * Sizes<T, kB>::kMergeSize;
  }
  unrolled<kExchanges>([&]<int kPart>() { window.store(kPart); });
  report(kFinished);
}

template <class T, int kB>
__global__ void __launch_bounds__(kThreads, 1) apply_kernel(ApplySweeps<T> op, int groups, int tiles) {
  using S = Sizes<T, kB>;
  __shared__ int ticket;
  __shared__ typename Ring<T, kB>::Barriers barriers;
  if (thread_index() == 0) ticket = atomicAdd(&op.counters[Index{groups} * tiles * kWarps], 1);
  __syncthreads();
  // The shuffles tell the compiler that these are the same in all lanes, so they need no lane's registers.
  const int job = from_lane(ticket, 0), warp = from_lane(warp_index(), 0), group = groups - 1 - job / tiles;
  const Index left = lesser((Index{job % tiles} * kWarps + warp) / S::kTeam * kWarpColumns<T>, op.x.columns);

  Window<T, kB> window{};
  window.columns = static_cast<int>(lesser(op.x.columns - left, kWarpColumns<T>));
  window.rows = static_cast<int>(op.x.rows) - group * kGroup;
  window.x = op.x.at(Index{group} * kGroup, window.columns > 0 ? left : 0);
  window.ld = op.x.ld;
  window.member = warp % S::kTeam;
  window.staged = reinterpret_cast<T*>(dynamic_shared<double2>() + S::kRingSize + S::kTeamSumsSize) +
                  warp * kWarpColumns<T> * S::kStagedLd;
  Ring<T, kB> ring{
      barriers, op.packed.template as<double2>().data + group * op.sweeps.steps() * kMerges * S::kMergeSize,
      warp};
  int* const done = &op.counters[Index{job} * kWarps + warp];
  run_job(window, ring, done, job < tiles ? nullptr : done - tiles * kWarps);
}

template <class T, int kB>
void launch_sweeps(const Gpu& gpu, const ApplySweeps<T>& op) {
  const Index groups = ceil_div(op.sweeps.stored.columns, kGroup),
              tiles = ceil_div(op.x.columns, TensorShape::columns(kIsComplex<T>, kB));
  narrow(op.x.rows + 2 * kGroup, "rows");  // The kernel counts rows, though never offsets, in 32 bits.
  launch(gpu, pack_kernel<T, kB>, {groups * op.sweeps.steps() * kMerges, Sizes<T, kB>::kPackThreads},
         op.sweeps, op.packed.template as<double2>().data);
  const Index shared = lesser(Sizes<T, kB>::kShared, gpu.traits->shared_bytes - (1 << 10));
  launch(gpu, apply_kernel<T, kB>, {groups * tiles, kThreads, shared}, op, narrow(groups, "groups"),
         narrow(tiles, "tiles"));
}

}  // namespace

template <class T>
void ApplySweeps<T>::gpu(const Gpu& gpu) const {
  if (sweeps.bandwidth == TensorShape::kBandwidth)
    return launch_sweeps<T, TensorShape::kBandwidth>(gpu, *this);
  if (sweeps.bandwidth == TensorShape::kWideBandwidth)
    return launch_sweeps<T, TensorShape::kWideBandwidth>(gpu, *this);
  launch_sweeps<T, TensorShape::kNarrowBandwidth>(gpu, *this);
}

EIG_INSTANTIATE_GPU(ApplySweeps)

}  // namespace eig::impl
