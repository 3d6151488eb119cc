#include "storage/load.hpp"

#include <algorithm>

namespace eig::impl {

namespace {

struct BlockScan {
  double largest = 0;
  Index bad_row = -1, bad_column = -1;
};

BlockScan summarize(const std::vector<ColumnScan>& scans, Index top, Index n) {
  BlockScan block;
  Index column = top;
  for (const ColumnScan& scan : scans) {
    if (top + scan.first_bad_row < n) return {0, top + scan.first_bad_row, column};
    block.largest = std::max(block.largest, scan.largest);
    ++column;
  }
  return block;
}

}  // namespace

template <class T>
void ScanColumns<T>::cpu() const {
  for (Index j = 0; j < a.columns; ++j) {
    scans[j] = {0, a.rows};
    for (Index i = 0; i < a.rows; ++i) {
      for (const double part : {real(a(i, j)), imag(a(i, j))}) {
        if (std::isfinite(part)) {
          scans[j].largest = std::max(scans[j].largest, std::abs(part));
        } else {
          scans[j].first_bad_row = lesser(scans[j].first_bad_row, i);
        }
      }
    }
  }
}

template <class T>
Loader<T>::Loader(Arena& arena, const Layout& layout, bool upper)
    : block_row_(arena.matrix<T>(layout.columns(0).size(), upper ? layout.n : 0)),
      scans_(arena.vector<ColumnScan>(layout.columns(0).size())) {}

template <class T>
int Loader<T>::load(Rank& rank, const HermitianSource<T>& from, const BlockColumns<T>& a) const {
  Queue& queue = rank.queue;
  const Layout& layout = a.layout();
  a.clear(queue);

  double largest = 0;
  for (Index round = 0; round < ceil_div(layout.blocks(), layout.ranks); ++round) {
    const Index k = layout.nth_held(round), top = layout.columns(k).begin;
    const Hold held = a.hold(k, Access::write);
    const Matrix<T> block = layout.holds(k) ? a.block(k) : Matrix<T>{};
    if (from.upper) {
      const Matrix<T> stored = block_row_.top_left(block.columns, block.rows);
      from.source.read(rank, top, top, stored);
      queue.run<Adjoint<T>>(stored, block);
    } else {
      from.source.read(rank, top, top, block);
    }
    queue.run<Mirror<T>>(block.top_left(block.columns, block.columns));
    queue.run<ScanColumns<T>>(block, scans_);

    const BlockScan mine = summarize(queue.download(scans_.first(block.columns)), top, layout.n);
    for (const BlockScan& scan : rank.communicator.all_gather(std::vector{mine})) {
      if (scan.bad_row >= 0) {
        fail(ErrorCode::not_finite, "the matrix holds a NaN or an infinity at row ",
             from.upper ? scan.bad_column : scan.bad_row, ", column ",
             from.upper ? scan.bad_row : scan.bad_column, " (counting from 0)");
      }
      largest = std::max(largest, scan.largest);
    }
    rank.checkpoint(1 - std::pow(share_of(layout.n - top, layout.n), 2));
  }

  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  if (exponent != 0) {
    const auto power = [](int e) { return std::ldexp(Real<T>{1}, -e); };
    a.for_each_from(0, Access::write, [&](Range /*columns*/, Matrix<T> block) {
      queue.run<Rescale<T>>(block, power(exponent / 2), power(exponent - exponent / 2));
    });
  }
  return exponent;
}

EIG_INSTANTIATE_CPU(ScanColumns)
EIG_INSTANTIATE_CLASS(Loader)

}  // namespace eig::impl
