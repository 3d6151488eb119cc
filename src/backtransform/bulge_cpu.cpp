// ApplySweeps on the CPU.
//
// A pass packs the reflectors of its sweeps, a few to a merge I - Y V^H. Then each task takes a strip of the
// slab's columns down the steps. It keeps each tile of the strip in a sliding window, transposed, so that a
// vector runs along a row and a merge's V^H x stays in registers. The tiles of a strip take turns, so the
// packed reflectors come from the core's own cache, and the multiply-add units are the bound.
//
// A complex row is two real ones, and a complex entry a + i b of V or Y the block [a -b; b a]. So one real
// kernel serves all types. No column's result depends on the tiles, the strips or the threads.
#include <algorithm>
#include <array>

#include "backtransform/bulge_kernels.hpp"
#include "device/cpu/dispatch.hpp"
#include "device/cpu/vectors.hpp"
#include "host/resources.hpp"
#include "host/workers.hpp"
#include "tridiag/bulge_chase.hpp"

namespace eig::impl {

namespace {

constexpr int kRank = CpuShape::kRank;
constexpr int kTileVectors = 3;            // With kRank, this fills 16 registers.
constexpr Index kRowsInSlide = 64;         // A window moves by at least so many rows at once.
constexpr Index kWindowBytes = 384 << 10;  // A strip's windows stay in the core's own cache.
constexpr Index kMostTiles = 8;            // A strip has at most so many tiles.

// x -= Y V^T x, where x has `rows` rows of kTileVectors vectors, and V and Y have rows of kRank numbers.
template <int kVectorBytes, class R>
void apply_merge(const R* v, const R* y, Index rows, R* x) {
  using Lanes [[gnu::vector_size(kVectorBytes), gnu::may_alias]] = R;
  using Row = Lanes[kTileVectors];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes.
  Row* const tile = reinterpret_cast<Row*>(x);
  Row product[kRank] = {};  // NOLINT(*-avoid-c-arrays)
  for (Index i = 0; i < rows; ++i) {
    for (int k = 0; k < kRank; ++k) {
      for (int l = 0; l < kTileVectors; ++l) product[k][l] += v[i * kRank + k] * tile[i][l];
    }
  }
  for (Index i = 0; i < rows; ++i) {
    Row row;
    for (int l = 0; l < kTileVectors; ++l) row[l] = tile[i][l];
    for (int k = 0; k < kRank; ++k) {
      for (int l = 0; l < kTileVectors; ++l) row[l] -= y[i * kRank + k] * product[k][l];
    }
    for (int l = 0; l < kTileVectors; ++l) tile[i][l] = row[l];
  }
}

template <class T>
class CpuPass {
 public:
  using R = Real<T>;
  static constexpr Index kMerged = CpuShape::kMerged<T>;

  CpuPass(const Sweeps<T>& sweeps, Vector<R> packed)
      : sweeps_(sweeps),
        b_(sweeps.bandwidth),
        merges_(ceil_div(sweeps.stored.columns, kMerged)),
        span_(CpuShape::span<T>(b_)),
        slide_(round_up(kRowsInSlide, b_)),
        height_(slide_ + merges_ * kMerged),
        packed_(packed.as_matrix(2 * span_ * kRank, merges_ * sweeps.steps(), 2 * span_ * kRank)) {}

  void apply(Matrix<T> x) const {
    const Index entries = sweeps_.stored.rows * sweeps_.stored.columns * kParts<T> * kParts<T>;
    parallel_for(sweeps_.steps(), 32 * entries, [&](Index step) {
      vectorized([&](auto) {
        for (Index merge = 0; merge < merges_; ++merge) pack(step, merge);
      });
    });

    const Index width = kTileVectors * widest_vector_bytes() / kBytes<R>, tiles = ceil_div(x.columns, width);
    const Index tile_size = height_ * kParts<T> * width;
    const Index most = std::clamp<Index>(kWindowBytes / (tile_size * kBytes<R>), 1, kMostTiles);
    const Index strips = lesser(round_up(ceil_div(tiles, most), Workers::count()), tiles);
    const Index threads = lesser(Workers::count(), strips), size = lesser(most, tiles) * tile_size;
    const Memory memory = allocate_host(threads * size * kBytes<R>);
    const Matrix<R> windows{reinterpret_cast<R*>(memory.get()), size, threads, size};
    std::atomic<Index> next = 0;
    parallel_for(threads, 2 * entries * x.columns, [&](Index thread) {
      for (Index k = next++; k < strips; k = next++) {
        const Range own = Range{0, tiles}.share(k, strips);
        const Matrix<T> strip = x.column_range({own.begin * width, lesser(own.end * width, x.columns)});
        vectorized<64>([&](auto bytes) { apply_to_strip<bytes>(strip, windows.column(thread)); });
      }
    });
  }

 private:
  // Each step's merges lie in the order of their use.
  [[nodiscard]] R* packed_at(Index step, Index merge) const {
    return packed_.at(0, (step + 1) * merges_ - 1 - merge);
  }

  // y_k = tau_k (v_k - sum over p < k of y_p (v_p^H v_k)).
  void pack(Index step, Index merge) const {
    std::array<T, 2 * kMerged*(kWidestBand + kMerged)> entries;
    const Index rows = span_ / kParts<T>, first = merge * kMerged;
    const Matrix<T> both{entries.data(), rows, 2 * kMerged, rows};
    for (Index k = 0; k < kMerged; ++k) {
      const Vector<T> v = both.column(k), y = both.column(kMerged + k);
      for (Index i = 0; i < rows; ++i) v[i] = sweeps_.entry(first + k, step, i - k);
      const T tau = sweeps_.tau(first + k, step);
      for (Index i = 0; i < rows; ++i) y[i] = tau * v[i];
      for (Index p = 0; p < k; ++p) add_multiple(-tau * dot(both.column(p), v), both.column(kMerged + p), y);
    }
    const Matrix<R> to{packed_at(step, merge), kRank, 2 * span_, kRank};
    for (Index half = 0; half < 2; ++half) {
      for (Index i = 0; i < rows; ++i) {
        for (Index k = 0; k < kMerged; ++k) {
          const T entry = both(i, half * kMerged + k);
          const Index row = half * span_ + i * kParts<T>;
          to(k * kParts<T>, row) = real(entry);
          if constexpr (kIsComplex<T>) {
            to(2 * k + 1, row) = -imag(entry);
            to(2 * k, row + 1) = imag(entry);
            to(2 * k + 1, row + 1) = real(entry);
          }
        }
      }
    }
  }

  template <int kVectorBytes>
  void apply_to_strip(Matrix<T> strip, Vector<R> windows) const {
    constexpr Index kWidth = kTileVectors * kVectorBytes / kBytes<R>;
    const Index size = height_ * kParts<T>, kept = (height_ - slide_) * kParts<T>;
    for (Index top = 0; top < strip.rows; top += slide_) {
      for (Index t = 0; t * kWidth < strip.columns; ++t) {
        const Matrix<T> tile = strip.block({top, strip.rows}, Range{0, strip.columns}.piece(t, kWidth));
        const Matrix<R> window = windows.from(t * size * kWidth).as_matrix(kWidth, size, kWidth);
        if (top > 0) std::copy_n(window.at(0, size - kept), kept * kWidth, window.data);
        read_rows(tile, {top > 0 ? height_ - slide_ : 0, height_}, window);
        for (Index offset = 0; offset < lesser(slide_, tile.rows); offset += b_) {
          for (Index merge = lesser(merges_, ceil_div(tile.rows - offset, kMerged)) - 1; merge >= 0;
               --merge) {
            const R* const v = packed_at((top + offset) / b_, merge);
            apply_merge<kVectorBytes>(v, v + span_ * kRank, span_,
                                      window.at(0, (offset + merge * kMerged) * kParts<T>));
          }
        }
        write_rows(window, tile.row_range({0, lesser(slide_, tile.rows)}));
      }
    }
  }

  // What lies outside the tile is zero.
  static void read_rows(Matrix<T> tile, Range rows, Matrix<R> window) {
    if (rows.end > tile.rows || tile.columns < window.rows)
      std::fill(window.at(0, rows.begin * kParts<T>), window.at(0, rows.end * kParts<T>), R{});
    for (Index j = 0; j < tile.columns; ++j) {
      const Vector<R> parts = tile.column(j).template as<R>();
      for (Index i = rows.begin * kParts<T>; i < lesser(rows.end * kParts<T>, parts.size); ++i)
        window(j, i) = parts[i];
    }
  }

  static void write_rows(Matrix<R> window, Matrix<T> tile) {
    for (Index j = 0; j < tile.columns; ++j) {
      const Vector<R> parts = tile.column(j).template as<R>();
      for (Index i = 0; i < parts.size; ++i) parts[i] = window(j, i);
    }
  }

  Sweeps<T> sweeps_;
  Index b_, merges_, span_;
  Index slide_, height_;  // A window's sizes, in the slab's rows.
  Matrix<R> packed_;      // A column for each merge: V, then Y, row by row.
};

}  // namespace

template <class T>
void ApplySweeps<T>::cpu() const {
  const Matrix<T> stored = sweeps.stored;
  expect(packed.size >= CpuShape::packed_size<T>(stored.rows, stored.columns, sweeps.bandwidth),
         "a pass's packed reflectors fit");
  for (Index k = ceil_div(stored.columns, CpuShape::kPass<T>) - 1; k >= 0; --k) {
    const Range pass = Range{0, stored.columns}.piece(k, CpuShape::kPass<T>);
    CpuPass<T>({stored.block({pass.begin, stored.rows}, pass), sweeps.bandwidth},
               packed.template as<Real<T>>())
        .apply(x.rows_from(pass.begin));
  }
}

EIG_INSTANTIATE_CPU(ApplySweeps)

}  // namespace eig::impl
