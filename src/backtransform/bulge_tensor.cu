// The bulge reflectors on the FP64 tensor cores, whose rate is the bound; 64 of every 72 flops are useful.
//
// A warp keeps a window of 192 rows of 16 columns in registers, transposed, as 24 fragments that serve both
// as the accumulator of one product and as the left operand of the next. For a complex type the 16 are the
// real and the imaginary parts of 8 columns. The warp applies one step of a group of 128 sweeps, stores the
// top 64 rows and slides down. V and Y come through shared memory, packed beforehand in the order of their
// use.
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
constexpr int kTile = TensorShape::kMerged, kSpan = TensorShape::kSpan;
constexpr int kWarps = 8, kThreads = kWarps * kWarp, kPackWarps = 4;
constexpr int kMerges = kGroup / kTile;  // In one step of one group.
constexpr int kSpanTiles = kSpan / kTile, kStepTiles = kB / kTile, kWindowTiles = kStepTiles + kMerges;
constexpr int kChunk =
    4 * TensorShape::kPacked<double> / 2;  // The double2s that are fetched between barriers.
constexpr int kStagedLd = kB + 8;          // Keeps a fragment's lanes on different banks.
constexpr int kReportEvery = 4;            // Steps; a report costs a memory fence.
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

template <class T>
__device__ void put_fragment(double2* to, T first, T second) {
  to[0] = {real(first), real(second)};
  if constexpr (kIsComplex<T>) to[kWarp] = {imag(first), imag(second)};
}

// A warp merges 8 reflectors, and writes the fragments of conj(V) and then those of -Y^T.
template <class T>
__global__ void __launch_bounds__(kPackWarps* kWarp) pack_kernel(Sweeps<T> sweeps, double2* packed) {
  using W = Wide<T>;
  __shared__ W all_v[kPackWarps][kTile][kSpan + 1], all_gram[kPackWarps][kTile][kTile];
  auto& v = all_v[warp_index()];
  auto& gram = all_gram[warp_index()];
  const int lane = lane_index(), g = lane / 4, t = lane % 4 * 2;
  const Index merge = Index{blockIdx.x} * kPackWarps + warp_index(), step = merge / kMerges % sweeps.steps();
  const Index group_top = merge / kMerges / sweeps.steps() * kGroup;
  if (group_top + step * kB >= sweeps.stored.rows) return;
  const Index first = group_top + (kMerges - 1 - merge % kMerges) * kTile;
  double2* const out = packed + merge * kMergeSize<T> + lane;

  for (int e = lane; e < kTile * kSpan; e += kWarp) {
    const int k = e / kSpan, i = e % kSpan;
    v[k][i] = convert<W>(sweeps.entry(first + k, step, i - k));
  }
  __syncwarp();
  for (int tile = 0; tile < kSpanTiles; ++tile) {
    put_fragment(out + tile * kParts<T> * kWarp, conj(v[g][tile * kTile + t]),
                 conj(v[g][tile * kTile + t + 1]));
  }
  W sums[2] = {};
  for (int i = 0; i < kSpan; ++i) {
    for (int h = 0; h < 2; ++h) sums[h] = multiply_add(conj(v[g][i]), v[t + h][i], sums[h]);
  }
  for (int h = 0; h < 2; ++h) gram[g][t + h] = sums[h];
  __syncwarp();
  if (lane < kTile) gram[lane][lane] = convert<W>(sweeps.tau(first + lane, step));
  __syncwarp();

  // y_k = tau_k (v_k - sum over p < k of y_p (v_p^H v_k)), in place.
  for (int i = lane; i < kSpan; i += kWarp) {
    W y[kTile];
#pragma unroll
    for (int k = 0; k < kTile; ++k) {
      W sum = v[k][i];
#pragma unroll
      for (int p = 0; p < k; ++p) sum = multiply_add(-y[p], gram[p][k], sum);
      v[k][i] = y[k] = gram[k][k] * sum;
    }
  }
  __syncwarp();
  for (int tile = 0; tile < kSpanTiles; ++tile) {
    put_fragment(out + (kSpanTiles + tile) * kParts<T> * kWarp, -v[t][tile * kTile + g],
                 -v[t + 1][tile * kTile + g]);
  }
}

// A warp's window on its columns of the slab.
template <class T>
struct Window {
  struct alignas(sizeof(T) == 4 ? 8 : 16) Pair {
    T first, second;
  };

  double tiles[kWindowTiles][4];
  T* x;       // Row 0 of the warp's first column.
  T* staged;  // The 64 rows that enter next.
  Index ld;
  int rows, columns;

  // Starts share `part` of `parts` of the copy of rows [top, top + 64).
  __device__ __forceinline__ void fetch(int top, int part, int parts) const {
    constexpr int kPerCopy = 16 / sizeof(T), kPerColumn = kB / kPerCopy;
    constexpr int kCopies = kWarpColumns<T> * kPerColumn / kWarp;
#pragma unroll
    for (int k = part * kCopies / parts; k < (part + 1) * kCopies / parts; ++k) {
      const int piece = k * kWarp + lane_index(), j = piece / kPerColumn, i = piece % kPerColumn * kPerCopy;
      const bool valid = j < columns && top + i < rows;
      copy_async(staged + j * kStagedLd + i, x + (valid ? top + i + j * ld : 0), valid);
    }
  }

  // Drops the top 64 rows and takes in the staged ones.
  __device__ __forceinline__ void slide() {
    await_copies();
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kMerges; ++k) {
#pragma unroll
      for (int e = 0; e < 4; ++e) tiles[k][e] = tiles[k + kStepTiles][e];
    }
    const T* const mine = staged + lane_index() / 4 * kStagedLd + lane_index() % 4 * 2;
#pragma unroll
    for (int k = 0; k < kStepTiles; ++k) {
      double(&tile)[4] = tiles[kMerges + k];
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

  // The top 64 rows are rows [top, top + 64).
  __device__ __forceinline__ void store(int top) const {
    const int j = lane_index() / 4, i = top + lane_index() % 4 * 2;
    T* const mine = x + i + j * ld;
#pragma unroll
    for (int k = 0; k < kStepTiles; ++k) {
      const double(&tile)[4] = tiles[k];
      if (i + k * kTile >= rows) continue;
      if (j < columns) {
        *reinterpret_cast<Pair*>(mine + k * kTile) = {convert<T>(Complex128(tile[0], tile[2])),
                                                      convert<T>(Complex128(tile[1], tile[3]))};
      }
      if (!kIsComplex<T> && j + 8 < columns) {
        *reinterpret_cast<Pair*>(mine + k * kTile + 8 * ld) = {convert<T>(tile[2]), convert<T>(tile[3])};
      }
    }
  }

  // X^T += (X^T conj(V)) (-Y^T), on the tiles from `top`. A complex product is X Re(V) + (i X) Im(V).
  __device__ __forceinline__ void reflect(int top, const double2* fragments) {
    const auto fragment = [&](int tile, int part) { return fragments[(tile * kParts<T> + part) * kWarp]; };
    double dots[4] = {};
    [[maybe_unused]] double turned[4] = {};
#pragma unroll
    for (int k = 0; k < kSpanTiles; ++k) {
      mma(dots, tiles[top + k], fragment(k, 0));
      if constexpr (kIsComplex<T>) mma(turned, tiles[top + k], fragment(k, 1));
    }
    if constexpr (kIsComplex<T>) {
      dots[0] -= turned[2], dots[1] -= turned[3], dots[2] += turned[0], dots[3] += turned[1];
      turned[0] = -dots[2], turned[1] = -dots[3], turned[2] = dots[0], turned[3] = dots[1];
    }
#pragma unroll
    for (int k = 0; k < kSpanTiles; ++k) {
      mma(tiles[top + k], dots, fragment(kSpanTiles + k, 0));
      if constexpr (kIsComplex<T>) mma(tiles[top + k], turned, fragment(kSpanTiles + k, 1));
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
  const int steps = (window.rows + kB - 1) / kB;
  const auto fetch_chunk = [&](int slot) {
#pragma unroll
    for (int k = 0; k < kChunk; k += kThreads) {
      copy_async(ring + slot * kChunk + k + thread_index(), packed + k + thread_index());
    }
    packed += kChunk;
  };
  // The group before starts 128 rows further down; its step k stores the rows that enter here in step k - 1.
  int seen = done_before == nullptr ? kFinished : 0;
  const auto trail = [&](int step) {
    if (thread_index() == kWarp && seen < step + 2) seen = await(*done_before, step + 2);
  };

  trail(-1);
  __syncthreads();
  fetch_chunk(0);
#pragma unroll
  for (int top = 0; top < kB + kGroup; top += kB) {
    window.fetch(top, 0, 1);
    window.slide();
  }
  for (int step = 0; step < steps; ++step) {
    trail(step);
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      await_copies();
      __syncthreads();
      if (chunk == kChunks / 2 && step % kReportEvery == 2 && thread_index() == 0) publish(*done, step);
      if (chunk + 1 < kChunks || step + 1 < steps) fetch_chunk((chunk + 1) % 2);
      window.fetch((step + 1) * kB + kGroup, chunk, kChunks);
#pragma unroll
      for (int k = 0; k < kPerChunk; ++k) {
        window.reflect(kMerges - 1 - chunk * kPerChunk - k,
                       ring + chunk % 2 * kChunk + k * kMergeSize<T> + lane_index());
      }
    }
    window.store(step * kB);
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
  const int job = ticket, group = groups - 1 - job / tiles;
  const Index left = lesser((Index{job % tiles} * kWarps + warp_index()) * kWarpColumns<T>, op.x.columns);

  Window<T> window{};
  window.columns = static_cast<int>(lesser(op.x.columns - left, kWarpColumns<T>));
  window.rows = static_cast<int>(op.x.rows) - group * kGroup;
  window.x = op.x.at(Index{group} * kGroup, window.columns > 0 ? left : 0);
  window.ld = op.x.ld;
  window.staged = reinterpret_cast<T*>(dynamic_shared<double2>() + 2 * kChunk) +
                  warp_index() * kWarpColumns<T> * kStagedLd;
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
  launch(gpu, pack_kernel<T>, {groups * sweeps.steps() * kMerges / kPackWarps, kPackWarps * kWarp}, sweeps,
         packed.as<double2>().data);
  launch(gpu, apply_kernel<T>, {groups * tiles, kThreads, kShared<T>}, *this, narrow(groups, "groups"),
         narrow(tiles, "tiles"));
}

EIG_INSTANTIATE_GPU(ApplySweeps)

}  // namespace eig::impl
