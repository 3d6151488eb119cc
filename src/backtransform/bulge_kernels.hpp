// The operations that apply the reflectors of a bulge chase. tridiag/bulge_chase.hpp gives their storage.
//
// Sweeps act last to first. A reflector overlaps only those of later sweeps in its own step or an earlier
// one. So a group of sweeps may act step by step, and the reflectors of one step merge into I - Y V^H.
#pragma once

#include "device/queue.hpp"

namespace eig::impl {

// Some consecutive sweeps, from the row of the first one down.
template <class T>
struct Sweeps {
  Matrix<T> stored;
  Index bandwidth;
  int owner = stored.owner;

  [[nodiscard]] EIG_HD Index steps() const { return ceil_div(stored.rows, bandwidth); }
  [[nodiscard]] EIG_HD T tau(Index sweep, Index step) const {
    const Index top = sweep + step * bandwidth;
    return sweep < stored.columns && top < stored.rows ? stored(top, sweep) : T{};
  }
  // Returns entry i of a reflector's vector, or zero outside it.
  [[nodiscard]] EIG_HD T entry(Index sweep, Index step, Index i) const {
    const Index row = sweep + step * bandwidth + i;
    if (i < 0 || i >= bandwidth || sweep >= stored.columns || row >= stored.rows) return T{};
    return i == 0 ? T(1) : stored(row, sweep);
  }
};

// The portable path takes one group of g sweeps. Step k owns columns [k g, (k + 1) g) of v, gram and y.
template <class T>
struct UnpackSteps {
  Sweeps<T> group;
  Matrix<T> v;

  [[nodiscard]] Extent extent() const { return {v.rows, v.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    const Index sweep = j % group.stored.columns;
    v(i, j) = group.entry(sweep, j / group.stored.columns, i - sweep);
  }
};

// Forms the strict upper triangle of each step's V^H V.
template <class T>
struct StepGrams {
  Matrix<T> v, gram;

  [[nodiscard]] Extent extent() const { return {gram.rows, gram.columns}; }
  EIG_HD void operator()(Index p, Index j) const {
    const Index k = j % gram.rows;
    if (p >= k) return;
    T sum{};
    for (Index i = k; i <= p + v.rows - gram.rows; ++i)
      sum = multiply_add(conj(v(i, j - k + p)), v(i, j), sum);
    gram(p, j) = sum;
  }
};

// y_k = tau_k (v_k - sum over p < k of y_p (v_p^H v_k)), a row at a time.
template <class T>
struct MergeSteps {
  Sweeps<T> group;
  Matrix<T> v, gram, y;

  [[nodiscard]] Extent extent() const { return {y.rows, group.steps()}; }
  EIG_HD void operator()(Index i, Index step) const {
    const Index left = step * gram.rows;
    for (Index k = 0; k < gram.rows; ++k) {
      T sum = v(i, left + k);
      for (Index p = 0; p < k; ++p) sum = multiply_add(-y(i, left + p), gram(p, left + k), sum);
      y(i, left + k) = group.tau(k, step) * sum;
    }
  }
};

// The tensor-core path. It computes in double for every type.
struct TensorShape {
  static constexpr int kNarrowBandwidth = 32, kBandwidth = 64, kWideBandwidth = 128;  // It serves these.
  static constexpr int kGroup = 128;  // Sweeps in one pass over the slab.
  static constexpr int kMerged = 8;   // Reflectors merged into one I - V Z.
  static constexpr int kWarps = 8;    // In a thread block.
  static constexpr Index kSharedBytes = 157 << 10;

  static bool serves(Index bandwidth) {
    return bandwidth == kNarrowBandwidth || bandwidth == kBandwidth || bandwidth == kWideBandwidth;
  }
  // So many warps share the rows of the same columns.
  static constexpr EIG_HD int team(Index bandwidth) { return bandwidth > kBandwidth ? 2 : 1; }

  // Doubles in the packed Z and V of one merge.
  template <class T>
  static constexpr EIG_HD int packed(int bandwidth) {
    return 2 * (bandwidth + kMerged) * kMerged * kParts<T>;
  }
  // Columns of the slab that one thread block takes.
  static constexpr EIG_HD int columns(bool is_complex, Index bandwidth) {
    return (is_complex ? 64 : 128) / team(bandwidth);
  }

  template <class T>
  static Index packed_size(Index rows, Index sweeps, Index bandwidth) {
    return round_up(sweeps, kGroup) / kMerged * ceil_div(rows, bandwidth) *
           packed<T>(static_cast<int>(bandwidth));
  }
  template <class T>
  static Index counters(Index sweeps, Index slab_width, Index bandwidth) {
    return ceil_div(sweeps, kGroup) * ceil_div(slab_width, columns(kIsComplex<T>, bandwidth)) * kWarps + 1;
  }
};

// The CPU's kernel. It takes any bandwidth, and computes in the matrix's own precision.
struct CpuShape {
  static constexpr int kRank = 4;  // Real columns in the V of one merge.
  template <class T>
  static constexpr Index kMerged = kRank / kParts<T>;
  // Sweeps in one pass over the slab.
  template <class T>
  static constexpr Index kPass = kIsComplex<T> ? 64 : 256;

  // Returns the number of real rows in one merge.
  template <class T>
  static Index span(Index bandwidth) {
    return (bandwidth + kMerged<T> - 1) * kParts<T>;
  }
  // Returns the size of the packed reflectors, in doubles.
  template <class T>
  static Index packed_size(Index rows, Index sweeps, Index bandwidth) {
    const Index merges = ceil_div(lesser(sweeps, kPass<T>), kMerged<T>) * ceil_div(rows, bandwidth);
    return merges * span<T>(bandwidth) * 2 * kRank * kBytes<Real<T>> / kBytes<double>;
  }
};

// x = Q x, where x starts at the first sweep's row. On the GPU TensorShape serves the bandwidth, x starts on
// a multiple of 8 rows of a padded matrix whose padding is zero, and the counters are zero.
template <class T>
struct ApplySweeps {
  Sweeps<T> sweeps;
  Matrix<T> x;
  Vector<double> packed;
  Vector<int> counters;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
