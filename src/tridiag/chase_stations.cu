// The chase with the band held on the chip. The bound is the latency of two letters for each sweep.
//
// Step k of every sweep runs at station k, a thread block that keeps the block e beside the diagonal and the
// block d on it:
//   e = e H_before;   H from the first column of e;   e = H^H e;   d = H^H d H.
// It sends H down to station k + 1. For the next sweep both blocks move on by one row and column: the first
// column of d becomes the last of e, and the first row goes up to station k - 1. An index keeps its slot, its
// remainder by the bandwidth, so no other entry moves.
//
// A job runs one station for a group of sweeps, and takes its blocks from the band and puts them back. Its
// last sweep needs a later job for each sweep of the group, so that many must be able to run at once.
#include "device/cuda/launch.cuh"
#include "device/cuda/mail.cuh"
#include "device/cuda/warp.cuh"
#include "tridiag/bulge_chase.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

namespace {

// Returns a conj(b), rounded in a way that the compiler cannot change.
template <class T>
__device__ __forceinline__ T times_conjugate(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return {fma(a.re, b.re, a.im * b.im), fma(a.im, b.re, -(a.re * b.im))};
  } else {
    return fma(a, b, T{});
  }
}

// It chooses between values, where the operator ?: might choose between their addresses.
template <class T>
__device__ __forceinline__ T either(bool takes_first, T first, T second) {
  return from_parts<T>(takes_first ? real(first) : real(second), takes_first ? imag(first) : imag(second));
}

// Returns x[k] without taking x out of the registers.
template <class T, int kCount>
__device__ __forceinline__ T select(const T (&x)[kCount], int k) {
  T chosen = x[0];
#pragma unroll
  for (int i = 1; i < kCount; ++i) chosen = either(i == k, x[i], chosen);
  return chosen;
}

// Calls body(k) where k is a constant, so that it may index registers.
template <int kBegin, int kEnd, class Body>
__device__ __forceinline__ void branch_on(int k, Body body) {
  if constexpr (constexpr int kMiddle = (kBegin + kEnd) / 2; kMiddle == kBegin) {
    body(kBegin);
    keep_branch<kBegin>();
  } else {
    k < kMiddle ? branch_on<kBegin, kMiddle>(k, body) : branch_on<kMiddle, kEnd>(k, body);
  }
}

__device__ __forceinline__ float sum_over_warp(float x) { return warp_sum(x); }
__device__ __forceinline__ double sum_over_warp(double x) { return quick_warp_sum(x, 0); }

// It serves a band up to kWidth wide. A warp has 8 slots of columns, and lane l has the rows l, l + 32 and so
// on. Both triangles of d are kept, and are exactly conjugate. So the bits do not depend on where a group
// ends.
template <class T, int kWidth>
class Station {
 public:
  static constexpr int kColumns = 8, kWarps = kWidth / kColumns, kRows = kWidth / kWarp;
  static constexpr int kThreads = kWarps * kWarp;
  static constexpr Index kBlockBytes = kWidth * kWidth * kBytes<T>;
  static constexpr Index kSharedBytes =
      kBlockBytes > 64 << 10 ? kBlockBytes : 0;  // For d, if it is that large.
  static constexpr Index kRegisters = 2 * kBlockBytes / 4 + kThreads * (sizeof(T) == 16 ? 96 : 64);
  static constexpr int kPerMultiprocessor = static_cast<int>(greater((64 << 10) / kRegisters, 1));

  // Each array is indexed by slot.
  struct alignas(16) Shared {
    T row_sums[kWarps][kWidth], before[kWidth];
    T factors[kWidth];  // e H_before = e + factors before^H
    T x[kWidth];        // The column that H clears.
    T x_before[kWidth], v[kWidth], d_v[kWidth], entering[kWidth], leaving[kWidth];
    T by_column[kWidth];  // Each warp passes its own columns' numbers to its lanes here.
    T tau_before, corner;
  };

  __device__ Station(const ChaseSweeps<T>& op, Shared& shared, int k)
      : op_(op),
        shared_(shared),
        b_(static_cast<int>(op.band.width())),
        k_(k),
        letters_(op.progress.template as<Letter<T>>().data + k * op.letters(b_)) {}

  __device__ __forceinline__ void run(Range sweeps) {
    // The counters follow the letters, and give the sweep at which a station's blocks lie in the band.
    int* const stored = op_.progress.data + op_.progress.size - 1 - k_;
    const int end = static_cast<int>(sweeps.end);
    sweep_ = static_cast<int>(sweeps.begin), rows_left_ = static_cast<int>(op_.band.n() - top());
    head_ = sweep_ % b_, last_ = (sweep_ - 1) % b_;
    if (sweep_ > op_.sweeps.begin && thread_index() < (has_last_row() ? 2 : 1))
      await(stored[-thread_index()], sweep_);
    __syncthreads();
    load();
    for (bool is_first = true;; is_first = false) {
      step(is_first);
      if (sweep_ + 1 == end || rows_left_ == 1) break;
      ++sweep_, --rows_left_;
      last_ = head_, head_ = head_ + 1 == b_ ? 0 : head_ + 1;
    }
    if (sweep_ + 1 == end) store();
    __syncthreads();
    if (thread_index() == 0) publish(*stored, sweep_ + 1);
  }

 private:
  __device__ static int row(int r) { return lane_index() + r * kWarp; }
  __device__ static int column(int c) { return warp_index() * kColumns + c; }
  __device__ Index top() const { return sweep_ + Index{k_} * b_; }
  __device__ bool has_last_row() const { return rows_left_ >= b_; }
  // Returns how far a slot's index lies from the block's first.
  __device__ int place(int slot) const { return slot - head_ + (slot < head_ ? b_ : 0); }

  __device__ __forceinline__ T& d(int r, int c) {
    if constexpr (kSharedBytes > 0) {
      return dynamic_shared<T>()[row(r) + column(c) * kWidth];
    } else {
      return d_[r][c];
    }
  }

  // These are the letters of the station so far below this one. A reflector has tau for its leading 1. A row
  // has the first entry of d for that of e, which is sent earlier and lies at the end.
  __device__ Letter<T>* reflector_from(int below) const {
    return letters_ + below * static_cast<int>(op_.letters(b_));
  }
  __device__ Letter<T>* row_from(int below, int sweep) const {
    return reflector_from(below) + b_ + (sweep & 1) * (b_ + 1);
  }

  // Calls visit(r, c) for this thread's entries.
  template <class Visit>
  __device__ __forceinline__ static void for_entries(Visit visit) {
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) visit(r, c);
    }
  }
  // These two visit those of its entries that lie in one slot's row or column.
  template <class Visit>
  __device__ __forceinline__ static void for_row(int slot, Visit visit) {
    if (lane_index() != slot % kWarp) return;
    branch_on<0, kRows>(slot / kWarp, [&](int r) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) visit(r, c);
    });
  }
  template <class Visit>
  __device__ __forceinline__ static void for_column(int slot, Visit visit) {
    if (warp_index() != slot / kColumns) return;
    branch_on<0, kColumns>(slot % kColumns, [&](int c) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) visit(r, c);
    });
  }

  __device__ __forceinline__ void load() {
    const Matrix<T> band = op_.band.diagonals;
    for_entries([&](int r, int c) {
      const int i = place(row(r)), j = place(column(c));
      const bool inside = row(r) < b_ && column(c) < b_ && i < rows_left_;
      e_[r][c] = inside && (k_ > 0 || j == b_ - 1) ? load_fresh(band.at(b_ + i - j, top() - b_ + j)) : T{};
      const T entry = inside && j < rows_left_ ? load_fresh(band.at(abs(i - j), top() + min(i, j))) : T{};
      d(r, c) = i < j ? conj(entry) : entry;
    });
  }

  // It also clears what earlier sweeps have left under e.
  __device__ __forceinline__ void store() {
    const Matrix<T> band = op_.band.diagonals;
    for_entries([&](int r, int c) {
      const int i = place(row(r)), j = place(column(c));
      if (row(r) >= b_ || column(c) >= b_) return;
      if (i >= j && j < rows_left_) band(i - j, top() + j) = d(r, c);
      if (k_ == 0) return;
      band(b_ + i - j, top() - b_ + j) = j > 0 ? e_[r][c] : T(i == 0 ? beta_ : 0);
      if (i < j) band(2 * b_ + i - j, top() - b_ + j) = T{};
    });
  }

  __device__ __forceinline__ void step(bool is_first) {
    const bool receives = !is_first && has_last_row();
    if (!is_first) move_e();
    receive_reflector(receives);
    const T tau = make_own_reflector();

    // The first look for the entering row is under way while e is reflected.
    const int slot = thread_index() - (kThreads - kWidth);
    const bool waits = receives && slot >= 0 && slot < b_;
    Letter<T> letter{};
    if (waits) letter = row_from(1, sweep_ - 1)[slot].look();
    if (k_ > 0) reflect_e(tau, receives);
    while (waits && !letter.has(sweep_ - 1)) letter = row_from(1, sweep_ - 1)[slot].look();
    if (slot >= 0) shared_.entering[slot] = letter.number();
    __syncthreads();

    if (const int own = thread_index(); k_ > 0 && own < b_ && own != head_)
      row_from(0, sweep_)[own].post(shared_.leaving[own], sweep_);
    if (!is_first) move_d();
    reflect_d(tau);
  }

  __device__ __forceinline__ void move_e() {
    for_column(last_, [&](int r, int c) { e_[r][c] = d(r, c); });
    for_row(last_, [&](int r, int c) { e_[r][c] = T{}; });
  }

  __device__ __forceinline__ void move_d() {
    for_row(last_, [&](int r, int c) { d(r, c) = shared_.entering[column(c)]; });
    for_column(last_, [&](int r, int c) { d(r, c) = conj(shared_.entering[row(r)]); });
  }

  // Eight lanes of each warp wait for its columns of H_before, and one more thread for the corner of e. At
  // station 0 the column to clear is the last, since e has no other.
  __device__ __forceinline__ void receive_reflector(bool receives) {
    const int lane = lane_index(), slot = column(lane), cleared = k_ == 0 ? last_ : head_;
    for_column(cleared, [&](int r, int c) { shared_.x_before[row(r)] = e_[r][c]; });
    const bool is_corner = thread_index() == kColumns;
    T got{};
    if (is_corner ? receives : k_ > 0 && lane < kColumns && slot < b_)
      got =
          (is_corner ? row_from(1, sweep_ - 1) + b_ : reflector_from(-1) + slot)->collect(sweep_ - is_corner);
    if (is_corner) shared_.corner = got;
    if (lane < kColumns) shared_.before[slot] = either(slot == head_, T(1), got);
    if (lane < kColumns && slot == head_) shared_.tau_before = got;
    __syncwarp();
  }

  // Sets v_ and beta_, sends them on, and returns tau. The corner is not in e yet.
  __device__ __forceinline__ T make_own_reflector() {
    const int me = thread_index();
    T sums[kRows] = {};
    for_entries([&](int r, int c) { sums[r] = multiply_add(e_[r][c], shared_.before[column(c)], sums[r]); });
#pragma unroll
    for (int r = 0; r < kRows; ++r) shared_.row_sums[warp_index()][row(r)] = sums[r];
    __syncthreads();
    if (me < kWidth) {
      const T corner = either(me == last_, shared_.corner, T{});
      T halves[2] = {multiply_add(corner, shared_.before[me], T{}), T{}};
#pragma unroll
      for (int w = 0; w < kWarps; ++w) halves[w % 2] += shared_.row_sums[w][me];
      const T sum = halves[0] + halves[1], x = shared_.x_before[me] + either(k_ == 0 || b_ == 1, corner, T{});
      shared_.factors[me] = -shared_.tau_before * sum;
      shared_.x[me] = multiply_add(-shared_.tau_before, sum, x);
    }
    __syncthreads();

    Real<T> squares = 0;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      v_[r] = shared_.x[row(r)];
      squares += row(r) == head_ ? 0 : abs2(v_[r]);
    }
    const Reflector<T> h = make_reflector(shared_.x[head_], sum_over_warp(squares));
    beta_ = h.beta;
#pragma unroll
    for (int r = 0; r < kRows; ++r) v_[r] = either(row(r) == head_, T(1), h.scale * v_[r]);
    if (me < kWidth) {
      const T entry = shared_.v[me] = select(v_, warp_index());
      if (me < b_) reflector_from(0)[me].post(either(me == head_, h.tau, entry), sweep_);
      if (me < b_ && place(me) < rows_left_) op_.keep(sweep_, top(), place(me), h.tau, entry);
    } else if (const int i = me - kWidth; k_ > 0) {
      if (i == 0) row_from(0, sweep_)[b_].post(T(beta_), sweep_);
    } else if (i > 0 && i < 2 * b_) {
      op_.band.diagonals(i, sweep_ - 1) = T(i == 1 ? beta_ : 0);
    }
    return h.tau;
  }

  __device__ __forceinline__ void reflect_e(T tau, bool receives) {
    for_column(last_, [&](int r, int c) {
      e_[r][c] = either(receives && row(r) == last_, shared_.corner, e_[r][c]);
    });
    T sums[kColumns] = {};
    for_entries([&](int r, int c) {
      e_[r][c] = multiply_add(shared_.factors[row(r)], conj(shared_.before[column(c)]), e_[r][c]);
      sums[c] = multiply_add(conj(v_[r]), e_[r][c], sums[c]);
    });
    const T factor = -conj(tau) * warp_sums(sums);
    if (lane_index() < kColumns) shared_.by_column[column(lane_index())] = factor;
    __syncwarp();
    for_entries(
        [&](int r, int c) { e_[r][c] = multiply_add(v_[r], shared_.by_column[column(c)], e_[r][c]); });
    for_row(head_, [&](int r, int c) { shared_.leaving[column(c)] = e_[r][c]; });
  }

  // d -= v w^H + w v^H, with w = tau d v - |tau|^2 (v^H d v) v / 2.
  __device__ __forceinline__ void reflect_d(T tau) {
    T sums[kColumns] = {};
    for_entries([&](int r, int c) { sums[c] = multiply_add(conj(d(r, c)), v_[r], sums[c]); });
    const T sum = warp_sums(sums);
    if (lane_index() < kColumns) shared_.d_v[column(lane_index())] = sum;
    __syncthreads();

    T w[kRows];
    Real<T> v_d_v = 0;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      w[r] = shared_.d_v[row(r)];
      v_d_v += real(conj(v_[r]) * w[r]);
    }
    const Real<T> half = abs2(tau) * sum_over_warp(v_d_v) / 2;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      w[r] = tau * w[r] - half * v_[r];
      if (row(r) / kColumns == warp_index()) shared_.by_column[row(r)] = w[r];
    }
    __syncwarp();
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const T v_c = shared_.v[column(c)], w_c = shared_.by_column[column(c)];
#pragma unroll
      for (int r = 0; r < kRows; ++r)
        d(r, c) -= times_conjugate(v_[r], w_c) + conj(times_conjugate(v_c, w[r]));
    }

    T first{};
    for_column(head_, [&](int r, int c) { first = either(row(r) == head_, d(r, c), first); });
    if (warp_index() != head_ / kColumns || lane_index() != head_ % kWarp) return;
    if (k_ > 0) return row_from(0, sweep_)[head_].post(first, sweep_);
    op_.band.diagonals(0, sweep_) = first;
  }

  const ChaseSweeps<T>& op_;
  Shared& shared_;
  int b_, k_;
  Letter<T>* letters_;
  int sweep_ = 0, rows_left_ = 0;  // The band has so many rows from the blocks' first on.
  int head_ = 0, last_ = 0;        // The slots of the blocks' first and last row and column.
  T e_[kRows][kColumns], d_[kRows][kColumns], v_[kRows];
  Real<T> beta_ = 0;
};

// The thread blocks take the jobs in turn, group by group.
template <class T, int kWidth>
__global__ void __launch_bounds__(Station<T, kWidth>::kThreads, Station<T, kWidth>::kPerMultiprocessor)
    station_kernel(const __grid_constant__ ChaseSweeps<T> op, Index group) {
  __shared__ typename Station<T, kWidth>::Shared shared;
  Index k = blockIdx.x;
  for (Index first = op.sweeps.begin; first < op.sweeps.end; first += group) {
    const Index stations = ceil_div(op.band.n() - first, op.band.width());
    for (; k < stations; k += gridDim.x)
      Station<T, kWidth>(op, shared, static_cast<int>(k)).run({first, lesser(first + group, op.sweeps.end)});
    k -= stations;
  }
}

// If the card cannot hold all stations, a group keeps about twice as many busy as it has sweeps.
template <class T, int kWidth>
bool launch_stations(const Gpu& gpu, const ChaseSweeps<T>& op) {
  using S = Station<T, kWidth>;
  if (op.band.width() > kWidth || S::kSharedBytes + kBytes < typename S::Shared >> gpu.traits->shared_bytes)
    return false;
  narrow(op.band.n(), "rows");  // The kernel counts rows, though never offsets, in 32 bits.
  const Index stations = ceil_div(op.band.n() - op.sweeps.begin, op.band.width());
  const Index blocks = lesser(stations, Index{gpu.traits->multiprocessors} * S::kPerMultiprocessor);
  launch(gpu, station_kernel<T, kWidth>, {blocks, S::kThreads, S::kSharedBytes, true}, op,
         blocks == stations ? op.sweeps.size() : ceil_div(blocks, 2));
  return true;
}

}  // namespace

template <class T>
bool chase_at_stations(const Gpu& gpu, const ChaseSweeps<T>& op) {
  return launch_stations<T, 32>(gpu, op) || launch_stations<T, 64>(gpu, op) ||
         launch_stations<T, widest_at_stations(kBytes<T>)>(gpu, op);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be parenthesized here.
#define EIG_STATIONS_FOR(T) template bool chase_at_stations(const Gpu&, const ChaseSweeps<T>&);
EIG_FOR_EACH_SCALAR(EIG_STATIONS_FOR)

}  // namespace eig::impl
