// BatchedGemm on the CPU. OpenBLAS has no batched product, and on such small ones its threads spend more time
// at barriers than multiplying.
//
// A task takes some columns of one product. It packs a strip of a, two vectors tall, and runs it along b,
// which stays where it is; a tile of c is summed in registers. The multiply-add units are the bound.
#include "blas/gemm.hpp"

#include <array>
#include <cstring>

#include "device/cpu/dispatch.hpp"
#include "host/workers.hpp"

namespace eig::impl {

namespace {

constexpr int kStripVectors = 2, kTileColumns = 6;  // These fill 16 registers.
constexpr Index kStripLength = 128;                 // A strip stays in the L1 cache.
constexpr Index kColumnsInTask = 132;

// c = strip b + beta c. The strip is whole; c may have fewer rows, and both b and c fewer columns, than a
// tile.
template <int kVectorBytes, class R>
void multiply_strip(const R* strip, Matrix<R> b, R beta, Matrix<R> c) {
  constexpr Index kRows = Index{kStripVectors} * kVectorBytes / kBytes<R>;
  for (Index j = 0; j < c.columns; ++j) {
    for (const Index i : {Index{0}, c.rows - 1}) __builtin_prefetch(c.at(i, j), 1);
  }
  using Lanes [[gnu::vector_size(kVectorBytes), gnu::may_alias]] = R;
  using Column = Lanes[kStripVectors];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes.
  const Column* const a = reinterpret_cast<const Column*>(strip);
  Column sums[kTileColumns] = {};  // NOLINT(*-avoid-c-arrays)
  for (Index k = 0; k < b.rows; ++k) {
    for (int j = 0; j < kTileColumns; ++j) {
      for (int l = 0; l < kStripVectors; ++l) sums[j][l] += a[k][l] * b(k, lesser(j, b.columns - 1));
    }
  }
  alignas(Column) std::array<R, kRows * kTileColumns> entries;
  for (int j = 0; j < kTileColumns; ++j) {
    for (int l = 0; l < kStripVectors; ++l) reinterpret_cast<Column*>(entries.data())[j][l] = sums[j][l];
  }
  const Matrix<R> tile{entries.data(), kRows, kTileColumns, kRows};
  const auto store = [&](Index rows) {
    for (Index j = 0; j < c.columns; ++j) {
      for (Index i = 0; i < rows; ++i) c(i, j) = beta == 0 ? tile(i, j) : tile(i, j) + beta * c(i, j);
    }
  };
  c.rows == kRows ? store(kRows) : store(c.rows);  // A constant length needs no loop.
}

template <int kVectorBytes, class R>
void multiply_by_strips(Operand<R> a, Matrix<R> b, R beta, Matrix<R> c) {
  constexpr Index kRows = Index{kStripVectors} * kVectorBytes / kBytes<R>;
  alignas(64) std::array<R, kRows * kStripLength> entries;
  const Matrix<R> strip{entries.data(), kRows, kStripLength, kRows};
  const Index parts = greater(ceil_div(b.rows, kStripLength), 1);
  for (Index part = 0; part < parts; ++part) {
    const Range inner = Range{0, b.rows}.share(part, parts);
    for (Index top = 0; top < c.rows; top += kRows) {
      const Range rows{top, lesser(top + kRows, c.rows)};
      const Matrix<R> from = a.block(rows, inner).matrix;
      if (rows.size() == kRows && !a.is_adjoint) {
        for (Index k = 0; k < inner.size(); ++k)
          std::memcpy(strip.at(0, k), from.at(0, k), kRows * sizeof(R));
      } else {
        if (rows.size() < kRows) entries.fill(0);
        for (Index i = 0; i < rows.size(); ++i) {
          for (Index k = 0; k < inner.size(); ++k) strip(i, k) = a.is_adjoint ? from(k, i) : from(i, k);
        }
      }
      for (Index left = 0; left < c.columns; left += kTileColumns) {
        const Range columns{left, lesser(left + kTileColumns, c.columns)};
        multiply_strip<kVectorBytes>(strip.data, b.block(inner, columns), part == 0 ? beta : 1,
                                     c.block(rows, columns));
      }
    }
  }
}

}  // namespace

template <class R>
void BatchedGemm<R>::cpu() const {
  const Index across = ceil_div(c.columns, kColumnsInTask);
  parallel_for(count * across, count * c.rows * c.columns * b.rows / 2, [&](Index task) {
    const Range columns = Range{0, c.columns}.piece(task % across, kColumnsInTask);
    const auto down = [&](Matrix<R> x, Index step) {
      return x.row_range(Range{0, x.rows}.shifted(task / across * step));
    };
    vectorized<64>([&](auto bytes) {
      multiply_by_strips<bytes, R>({down(a, a_step), transpose_a}, down(b, b_step).column_range(columns),
                                   beta, down(c, c_step).column_range(columns));
    });
  });
}

EIG_CPU_FOR(BatchedGemm, float)
EIG_CPU_FOR(BatchedGemm, double)

}  // namespace eig::impl
