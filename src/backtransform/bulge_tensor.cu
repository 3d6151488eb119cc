// The bulge reflectors on the FP64 tensor cores, whose rate is the bound; 64 of every 76 flops are useful.
//
// A warp keeps a window of 192 rows of 16 columns in registers, transposed, as 24 fragments that serve both
// as the right operand of D = Z X and as the accumulator of X^T -= D^T V^T. For a complex type the 16 are the
// real and the imaginary parts of 8 columns. The warp applies one step of a group of 128 sweeps, stores the
// top 64 rows and slides down. Z and V come through shared memory, packed beforehand in the order of their
// use. The window leaves few registers, so addresses are running pointers.
//
// A thread block takes one group on one tile of columns. These jobs are handed out by ticket, and a job
// trails the group before it by a few steps, so that a narrow slab fills the card with several groups at
// once.
#include "backend/cuda/launch.cuh"
#include "backend/cuda/warp.cuh"
#include "backtransform/bulge_kernels.hpp"

namespace eig::impl {

namespace {

constexpr int kB = TensorShape::kBandwidth, kGroup = TensorShape::kGroup;
constexpr int kMerged = TensorShape::kMerged, kSpan = TensorShape::kSpan, kTile = 8;
constexpr int kWarps = 8, kThreads = kWarps * kWarp, kPackThreads = kMerged * kMerged;
constexpr int kMerges = kGroup / kMerged;  // In one step of one group.
constexpr int kSpanTiles = kSpan / kTile, kHalfTiles = kSpanTiles - 1, kStepTiles = kB / kTile;
constexpr int kKeptTiles = kGroup / kTile, kWindowTiles = kStepTiles + kKeptTiles;
constexpr int kChunk = TensorShape::kPacked<double>;  // The double2s that are fetched between barriers.
constexpr int kStagedLd = kB + 8;                     // Keeps a fragment's lanes on different banks.
constexpr int kReportEvery = 4;                       // Steps; a report costs a memory fence.
constexpr int kFinished = 1 << 30;

template <class T>
constexpr int kParts = kIsComplex<T> ? 2 : 1;
template <class T>
constexpr int kMergeSize = TensorShape::kPacked<T> / 2;  // In double2s.
template <class T>
constexpr int kWarpColumns = TensorShape::kColumns<T> / kWarps;
template <class T>
constexpr Index kShared = 2 * kChunk* kBytes<double2> + TensorShape::kColumns<T>* kStagedLd* kBytes<T>;
static_assert(kShared<Complex128> <= TensorShape::kSharedBytes &&
              kShared<double> <= TensorShape::kSharedBytes);

// A merge holds, for the real and then for the imaginary part, the fragments of Z and then those of -V^T.
// These give where a lane's pair of doubles lies, counted from the lane's first.
__device__ constexpr int z_place(int part, int tile, int pair) {
  return part * kMergeSize<double> + (2 * tile + pair) * kWarp;
}
__device__ constexpr int v_place(int part, int half, int tile) {
  return z_place(part, kSpanTiles, half * kHalfTiles + tile);
}

// A block merges 16 reflectors.
template <class T>
__global__ void __launch_bounds__(kPackThreads) pack_kernel(Sweeps<T> sweeps, double2* packed) {
  using W = Wide<T>;
  __shared__ W v[kMerged][kSpan + 1], gram[kMerged][kMerged];
  const int me = thread_index(), g = lane_index() / 4, t = lane_index() % 4 * 2;
  const Index merge = blockIdx.x, step = merge / kMerges % sweeps.steps();
  const Index group_top = merge / kMerges / sweeps.steps() * kGroup;
  if (group_top + step * kB >= sweeps.stored.rows) return;
  const Index first = group_top + (kMerges - 1 - merge % kMerges) * kMerged;
  const auto put = [out = packed + merge * kMergeSize<T> + lane_index()](int place, W x, W y) {
    out[place] = {real(x), real(y)};
    if constexpr (kIsComplex<T>) out[place + z_place(1, 0, 0)] = {imag(x), imag(y)};
  };

  for (int e = me; e < kMerged * kSpan; e += kPackThreads) {
    const int k = e / kSpan, i = e % kSpan;
    v[k][i] = convert<W>(sweeps.entry(first + k, step, i - k));
  }
  __syncthreads();
  for (int e = warp_index(); e < 2 * kHalfTiles; e += kPackThreads / kWarp) {
    const int half = e / kHalfTiles, tile = e % kHalfTiles, k = half * kTile + t,
              i = (half + tile) * kTile + g;
    put(v_place(0, half, tile), -v[k][i], -v[k + 1][i]);
  }
  if (const int k = me / kMerged, p = me % kMerged; k < p) {
    W sum{};
    for (int i = p; i < k + kB; ++i) sum = multiply_add(conj(v[k][i]), v[p][i], sum);
    gram[k][p] = sum;
  } else if (k == p) {
    gram[k][k] = convert<W>(sweeps.tau(first + k, step));
  }
  __syncthreads();

  // z_k = tau_k (v_k^H - sum over p > k of (v_k^H v_p) z_p), in place.
  if (me < kSpan) {
    for (int k = kMerged - 1; k >= 0; --k) {
      W sum = conj(v[k][me]);
      for (int p = k + 1; p < kMerged; ++p) sum = multiply_add(-gram[k][p], v[p][me], sum);
      v[k][me] = gram[k][k] * sum;
    }
  }
  __syncthreads();
  for (int e = warp_index(); e < 2 * kSpanTiles; e += kPackThreads / kWarp) {
    const int i = e / 2 * kTile + t + e % 2;
    put(z_place(0, e / 2, e % 2), v[g][i], v[g + kTile][i]);
  }
}

// From entries (g, t) and (g, t + 1) of a warp's 8 x 8 matrix, gives entries (t, g) and (t + 1, g).
__device__ __forceinline__ double2 transposed(double first, double second) {
  const int lane = lane_index(), source = (lane & 3) << 3 | (lane & 4) | lane >> 3;
  const bool odd = (lane & 4) != 0;
  const double same = from_lane(odd ? second : first, source),
               other = from_lane(odd ? first : second, source ^ 4);
  return {odd ? other : same, odd ? same : other};
}

__device__ __forceinline__ int fresh_lane() { return static_cast<int>(fresh_thread_index() % kWarp); }

// Calls body<k>() for k < kCount. A pragma gives up on a loop of this size.
template <int kCount, class Body>
__device__ __forceinline__ void unrolled(Body body) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(body);
    body.template operator()<kCount - 1>();
  }
}

// A warp's window on its columns of the slab.
template <class T>
struct Window {
  struct alignas(sizeof(T) == 4 ? 8 : 16) Pair {
    T first, second;
  };

  double tiles[kWindowTiles][4];
  T* x;       // The window's top row, in the warp's first column.
  T* staged;  // The 64 rows that enter next.
  Index ld;
  int rows, columns;  // Of the slab, from x on.

  // Starts the copy of the 64 rows that begin `top` rows down.
  __device__ __forceinline__ void fetch(int top) const {
    constexpr int kPerCopy = 16 / sizeof(T), kLanes = lesser(kB / kPerCopy, kWarp), kAtOnce = kWarp / kLanes;
    const int lane = fresh_lane(), i = lane % kLanes * kPerCopy, j = lane / kLanes;
    const T* from = x + top + i + j * ld;
#pragma unroll
    for (int c = 0; c < kWarpColumns<T>; c += kAtOnce, from += kAtOnce * ld) {
#pragma unroll
      for (int r = 0; r < kB; r += kLanes * kPerCopy) {
        copy_async(staged + (j + c) * kStagedLd + i + r, from + r, j + c < columns && top + i + r < rows);
      }
    }
  }

  // Drops the top 64 rows and takes in the staged ones.
  __device__ __forceinline__ void slide() {
    await_copies();
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kKeptTiles; ++k) {
#pragma unroll
      for (int e = 0; e < 4; ++e) tiles[k][e] = tiles[k + kStepTiles][e];
    }
    const int lane = fresh_lane();
    const T* const mine = staged + lane / 4 * kStagedLd + lane % 4 * 2;
#pragma unroll
    for (int k = 0; k < kStepTiles; ++k) {
      double(&tile)[4] = tiles[kKeptTiles + k];
      const Pair low = *reinterpret_cast<const Pair*>(mine + k * kTile);
      tile[0] = real(low.first), tile[1] = real(low.second);
      if constexpr (kIsComplex<T>) {
        tile[2] = imag(low.first), tile[3] = imag(low.second);
      } else {
        const Pair high = *reinterpret_cast<const Pair*>(mine + k * kTile + 8 * kStagedLd);
        tile[2] = high.first, tile[3] = high.second;
      }
    }
    __syncwarp();
  }

  // Writes the top 64 rows, and moves x past them.
  __device__ __forceinline__ void store() {
    const int lane = fresh_lane(), j = lane / 4, i = lane % 4 * 2;
    T* const mine = x + i + j * ld;
#pragma unroll
    for (int k = 0; k < kStepTiles; ++k) {
      const double(&tile)[4] = tiles[k];
      const bool inside = i + k * kTile < rows;
      if (inside && j < columns) {
        *reinterpret_cast<Pair*>(mine + k * kTile) = {convert<T>(Complex128(tile[0], tile[2])),
                                                      convert<T>(Complex128(tile[1], tile[3]))};
      }
      if (!kIsComplex<T> && inside && j + 8 < columns) {
        *reinterpret_cast<Pair*>(mine + k * kTile + 8 * ld) = {convert<T>(tile[2]), convert<T>(tile[3])};
      }
    }
    x += kB, rows -= kB;
  }

  // X -= V (Z X), on the tiles from `top`. Calls between() after the first product.
  template <class Between>
  __device__ __forceinline__ void reflect(int top, const double2* merge, Between between) {
    double low[4] = {}, high[4] = {};  // D, for the two halves of the columns.
    const auto add_product = [&](int part, double(&of_low)[4], double(&of_high)[4]) {
#pragma unroll
      for (int k = 0; k < kSpanTiles; ++k) {
        const double2 first = merge[z_place(part, k, 0)], second = merge[z_place(part, k, 1)];
        const double z[4] = {first.x, first.y, second.x, second.y};
        mma(of_low, z, {tiles[top + k][0], tiles[top + k][1]});
        mma(of_high, z, {tiles[top + k][2], tiles[top + k][3]});
      }
    };
    if constexpr (kIsComplex<T>) {
      add_product(1, high, low);
#pragma unroll
      for (double& entry : low) entry = -entry;
    }
    add_product(0, low, high);
    between();

#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const double2 p = transposed(low[2 * half], low[2 * half + 1]);
      const double2 q = transposed(high[2 * half], high[2 * half + 1]);
      const double d[2][4] = {{p.x, q.x, p.y, q.y}, {-q.x, p.x, -q.y, p.y}};  // D^T, and i D^T.
#pragma unroll
      for (int part = 0; part < kParts<T>; ++part) {
#pragma unroll
        for (int k = 0; k < kHalfTiles; ++k)
          mma(tiles[top + half + k], d[part], merge[v_place(part, half, k)]);
      }
    }
  }
};

// `done` is this job's count of stored steps; `done_before`, if not null, that of the group before.
template <class T>
__device__ __forceinline__ void run_job(Window<T>& window, const double2* packed, int* done,
                                        int* done_before) {
  constexpr int kPerChunk = kChunk / kMergeSize<T>, kChunks = kMerges / kPerChunk;
  static_assert(kChunks % 2 == 0 && kGroup % kB == 0);
  double2* const ring = dynamic_shared<double2>();
  const auto fetch_chunk = [&](int slot) {
    const int me = static_cast<int>(fresh_thread_index());
#pragma unroll
    for (int k = 0; k < kChunk; k += kThreads) {
      if (k + kThreads <= kChunk || me < kChunk - k)
        copy_async(ring + slot * kChunk + me + k, packed + me + k);
    }
    packed += kChunk;
  };
  // The group before starts 128 rows further down; its step k stores the rows that enter here in step k - 1.
  int seen = done_before == nullptr ? kFinished : 0;
  const auto trail = [&](int step) {
    if (thread_index() == kWarp && seen < step + 2) seen = await(*done_before, step + 2);
  };

  // Two warps share a tensor core. They start their copies at different times, so that one keeps it busy.
  const bool early = from_lane(warp_index(), 0) < kWarps / 2;

  trail(-1);
  __syncthreads();
  fetch_chunk(0);
#pragma unroll
  for (int top = 0; top < kB + kGroup; top += kB) {
    window.fetch(top);
    window.slide();
  }
  for (int step = 0; window.rows > 0; ++step) {
    trail(step);
    unrolled<kChunks>([&]<int chunk>() {
      await_copies();
      __syncthreads();
      if (chunk == kChunks / 2 && step % kReportEvery == 2 && thread_index() == 0) publish(*done, step);
      const auto fetch = [&] {
        if (chunk + 1 < kChunks || window.rows > kB) fetch_chunk((chunk + 1) % 2);
        if (chunk == 1) window.fetch(kB + kGroup);
      };
      if (early) fetch();
#pragma unroll
      for (int k = 0; k < kPerChunk; ++k) {
        window.reflect((kMerges - 1 - chunk * kPerChunk - k) * kMerged / kTile,
                       ring + chunk % 2 * kChunk + k * kMergeSize<T> + lane_index(), [&] {
                         if (k == 0 && !early) fetch();
                       });
      }
    });
    window.store();
    window.slide();
  }
  __syncthreads();
  if (thread_index() == 0) publish(*done, kFinished);
}

template <class T>
__global__ void __launch_bounds__(kThreads, 1) apply_kernel(ApplySweeps<T> op, int groups, int tiles) {
  __shared__ int ticket;
  if (thread_index() == 0) ticket = atomicAdd(&op.counters[Index{groups} * tiles], 1);
  __syncthreads();
  // The shuffles tell the compiler that these are the same in all lanes, so they need no lane's registers.
  const int job = from_lane(ticket, 0), warp = from_lane(warp_index(), 0), group = groups - 1 - job / tiles;
  const Index left = lesser((Index{job % tiles} * kWarps + warp) * kWarpColumns<T>, op.x.columns);

  Window<T> window{};
  window.columns = static_cast<int>(lesser(op.x.columns - left, kWarpColumns<T>));
  window.rows = static_cast<int>(op.x.rows) - group * kGroup;
  window.x = op.x.at(Index{group} * kGroup, window.columns > 0 ? left : 0);
  window.ld = op.x.ld;
  window.staged =
      reinterpret_cast<T*>(dynamic_shared<double2>() + 2 * kChunk) + warp * kWarpColumns<T> * kStagedLd;
  const double2* const packed =
      op.packed.template as<double2>().data + group * op.sweeps.steps() * kMerges * kMergeSize<T>;
  run_job(window, packed, &op.counters[job], job < tiles ? nullptr : &op.counters[job - tiles]);
}

}  // namespace

template <class T>
void ApplySweeps<T>::gpu(const Gpu& gpu) const {
  const Index groups = ceil_div(sweeps.stored.columns, kGroup),
              tiles = ceil_div(x.columns, TensorShape::kColumns<T>);
  narrow(x.rows + 2 * kGroup, "rows");  // The kernel counts rows, though never offsets, in 32 bits.
  launch(gpu, pack_kernel<T>, {groups * sweeps.steps() * kMerges, kPackThreads}, sweeps,
         packed.as<double2>().data);
  launch(gpu, apply_kernel<T>, {groups * tiles, kThreads, kShared<T>}, *this, narrow(groups, "groups"),
         narrow(tiles, "tiles"));
}

EIG_INSTANTIATE_GPU(ApplySweeps)

}  // namespace eig::impl
