// One cooperative launch factors a leaf, with one sum over all thread blocks a column. That latency is the
// bound.
//
// Each block keeps some rows, in shared memory if they fit. A warp owns four columns, its lanes the rows.
// While a block applies reflector j it also forms the products of column j + 1 with every column. Summed over
// the blocks, those give the next reflector, its product with the columns to the right, and the next column
// of T, which one extra block accumulates in registers.
#include "device/cuda/launch.cuh"
#include "device/cuda/mail.cuh"
#include "device/cuda/warp.cuh"
#include "tridiag/panel_qr.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

namespace {

constexpr int kWarps = 16, kThreads = kWarps * kWarp, kPerWarp = kLeafColumns / kWarps;
constexpr Index kMostRowsInOneTeam = 128;  // More rows a block cost more than a second round of letters.
constexpr Index kStaticShared = 4 << 10;   // The kernel's own arrays take at most this much.
static_assert(kLeafBlocks <= kLeafTeam * kLeafTeam && kLeafTeam * kPerWarp == 2 * kWarp);

// The sums over the blocks for one reflector. Each warp sums its own columns, first within teams of blocks
// and then over the teams. Lane l stands for the warp's column l % kPerWarp.
//
// A block posts only once it has the sums before, for which all have posted. So two sets of letters suffice.
template <class T>
class ColumnSums {
 public:
  __device__ ColumnSums(Vector<T> mail, int width, int j)
      : width_(width),
        tag_(j + 1),
        letters_(mail.template as<Letter<T>>().data + j % 2 * kLeafSenders * width + column()) {}

  __device__ static int column() { return warp_index() + lane_index() % kPerWarp * kWarps; }
  [[nodiscard]] __device__ bool is_sender() const { return lane_index() < kPerWarp && column() < width_; }
  __device__ void post_head(T entry) const { letter(kLeafSenders - 1).post(entry, tag_); }

  // Returns the sum of `own`, and gives the pivot row's entry too.
  __device__ __forceinline__ T sum(T own, T& head) const {
    const int me = static_cast<int>(blockIdx.x), blocks = static_cast<int>(gridDim.x);
    const int teams = (blocks + kLeafTeam - 1) / kLeafTeam;
    if (is_sender()) letter(me).post(own, tag_);
    if (teams == 1) return gather(0, blocks, &head);
    if (me % kLeafTeam == 0) {
      const T of_team = gather(me, min(blocks - me, kLeafTeam), nullptr);
      if (is_sender()) letter(kLeafBlocks + me / kLeafTeam).post(of_team, tag_);
    }
    return gather(kLeafBlocks, teams, &head);
  }

 private:
  __device__ Letter<T>& letter(int sender) const { return letters_[sender * width_]; }

  __device__ __forceinline__ T gather(int first, int count, T* head) const {
    const int low = lane_index() / kPerWarp, high = low + kLeafTeam / 2;
    T from_low{}, from_high{};
    for (bool has_all = column() >= width_; !has_all;) {
      has_all = low >= count || letter(first + low).read(from_low, tag_);
      has_all &= high >= count || letter(first + high).read(from_high, tag_);
      has_all &= head == nullptr || low > 0 || letter(kLeafSenders - 1).read(*head, tag_);
    }
    T total = from_low + from_high;
#pragma unroll
    for (int mask = kPerWarp; mask < kWarp; mask *= 2) total += shuffle_xor(total, mask);
    return total;
  }

  int width_, tag_;
  Letter<T>* letters_;
};

template <class T, bool kInShared>
__global__ void __launch_bounds__(kThreads, 1) factor_kernel(FactorLeaf<T> op, int rows_per_block) {
  __shared__ T dots[kLeafColumns], heads[kLeafColumns];
  const int width = static_cast<int>(op.a.columns), steps = static_cast<int>(lesser(width, op.a.rows));
  const int workers = static_cast<int>(gridDim.x) - 1, me = static_cast<int>(blockIdx.x);
  const int lane = lane_index(), warp = warp_index();
  const Range own = Range{0, op.a.rows}.piece(me, rows_per_block);
  const int rows = static_cast<int>(own.size());
  const Matrix<T> stored = op.a.row_range(own);
  T* const shared = dynamic_shared<T>();
  const auto a = [&](int i, int c) -> T& {
    return kInShared ? shared[i + c * rows_per_block] : stored(i, c);
  };

  if constexpr (kInShared) {
    for (int c = warp; c < width; c += kWarps) {
      for (int i = lane; i < rows; i += kWarp) a(i, c) = stored(i, c);
    }
  }
  T t[kPerWarp][2] = {};  // Rows warp + q kWarps, columns lane and lane + 32.
  T factors[kPerWarp] = {};

  for (int j = 0; j < steps; ++j) {
    const int pivot =
        static_cast<int>(greater(j - own.begin, -1));  // Row j, counted from this block's first.
    __syncthreads();
    // Reflector j - 1 is applied right of column j; sums[q] = tail of column j, times own column q.
    T sums[kPerWarp] = {};
#pragma unroll 2
    for (int i = lane; i < rows; i += kWarp) {
      if (i < pivot - 1) continue;
      const T v = j == 0 || i == pivot - 1 ? T(1) : a(i, j - 1), x = i > pivot ? conj(a(i, j)) : T{};
      T entries[kPerWarp];
#pragma unroll
      for (int q = 0; q < kPerWarp; ++q)
        entries[q] = warp + q * kWarps < width ? a(i, warp + q * kWarps) : T{};
#pragma unroll
      for (int q = 0; q < kPerWarp; ++q) {
        const int c = warp + q * kWarps;
        if (c > j && c < width) a(i, c) = entries[q] = multiply_add(v, factors[q], entries[q]);
        sums[q] = multiply_add(x, entries[q], sums[q]);
      }
    }
    __syncwarp();
    const ColumnSums<T> all(op.mail, width, j);
    if (pivot >= 0 && pivot < rows && all.is_sender()) all.post_head(a(pivot, all.column()));
    T head{};
    const T dot = all.sum(warp_sums(sums), head);
    if (all.is_sender()) dots[all.column()] = dot, heads[all.column()] = head;
    __syncthreads();

    const Reflector<T> h = make_reflector(heads[j], real(dots[j]));
    const auto v_dot_column = [&](int c) { return c < width ? heads[c] + conj(h.scale) * dots[c] : T{}; };
    if (me < workers) {
#pragma unroll
      for (int q = 0; q < kPerWarp; ++q) factors[q] = -conj(h.tau) * v_dot_column(warp + q * kWarps);
      const T next_factor = -conj(h.tau) * v_dot_column(j + 1);
      for (int i = thread_index(); i < rows; i += kThreads) {
        if (i < pivot) continue;
        const T v = i == pivot ? T(1) : h.scale * a(i, j);
        a(i, j) = i == pivot ? T(h.beta) : v;
        if (j + 1 < width) a(i, j + 1) = multiply_add(v, next_factor, a(i, j + 1));
        // No further step would bring the last row of a wide panel up to date.
        if (j + 1 == op.a.rows) {
          for (int c = j + 2; c < width; ++c) a(i, c) -= conj(h.tau) * v_dot_column(c);
        }
      }
    } else {
      // T[:j, j] = -tau T[:j, :j] V[:, :j]^H v
      const T low = conj(v_dot_column(lane)), high = conj(v_dot_column(lane + kWarp));
#pragma unroll
      for (int q = 0; q < kPerWarp; ++q) {
        const T above = -h.tau * warp_sum(t[q][0] * low + t[q][1] * high);
        const T entry = warp + q * kWarps == j ? h.tau : above;
        if (lane == j) t[q][0] = entry;
        if (lane + kWarp == j) t[q][1] = entry;
      }
    }
  }

  __syncthreads();
  for (int c = warp; c < width; c += kWarps) {
    for (int i = lane; i < rows; i += kWarp) {
      const Index row = own.begin + i;
      if constexpr (kInShared) stored(i, c) = a(i, c);
      op.v(row, c) = row > c ? a(i, c) : T(row == c ? 1 : 0);
    }
  }
  if (me < workers) return;
#pragma unroll
  for (int q = 0; q < kPerWarp; ++q) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int i = warp + q * kWarps, c = lane + half * kWarp;
      if (i < width && c < width) op.t(i, c) = t[q][half];
      if (i < width && c == i) op.taus[i] = t[q][half];
    }
  }
}

}  // namespace

template <class T>
void FactorLeaf<T>::gpu(const Gpu& gpu) const {
  const int wanted = a.rows <= (kLeafTeam - 1) * kMostRowsInOneTeam ? kLeafTeam : kLeafBlocks;
  const Index most_workers = greater(lesser(gpu.traits->multiprocessors, wanted) - 1, 1);
  const Index rows = round_up(ceil_div(a.rows, most_workers), kWarp);
  const Index bytes = rows * a.columns * kBytes<T>;
  const bool in_shared = bytes + kStaticShared <= gpu.traits->shared_bytes;
  check(cudaMemsetAsync(mail.data, 0, static_cast<std::size_t>(mail.size) * sizeof(T), gpu.stream),
        "cudaMemsetAsync");
  launch(gpu, in_shared ? factor_kernel<T, true> : factor_kernel<T, false>,
         {ceil_div(a.rows, rows) + 1, kThreads, in_shared ? bytes : 0, true}, *this, narrow(rows, "rows"));
}

EIG_INSTANTIATE_GPU(FactorLeaf)

}  // namespace eig::impl
