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

template <class T>
int scale_down(Queue& queue, const BlockColumns<T>& a, double largest, bool even) {
  int exponent = largest > 0 ? std::ilogb(largest) : 0;
  if (even) exponent &= ~1;
  if (exponent != 0) {
    const auto power = [](int e) { return std::ldexp(Real<T>{1}, -e); };
    a.for_each_from(0, Access::write, [&](Range /*columns*/, Matrix<T> block) {
      queue.run<Rescale<T>>(block, power(exponent / 2), power(exponent - exponent / 2));
    });
  }
  return exponent;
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
int Loader<T>::load(Rank& rank, const HermitianSource<T>& from, const BlockColumns<T>& a, bool even) const {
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
        fail(ErrorCode::not_finite, from.name, " holds a NaN or an infinity at row ",
             from.upper ? scan.bad_column : scan.bad_row, ", column ",
             from.upper ? scan.bad_row : scan.bad_column, " (counting from 0)");
      }
      largest = std::max(largest, scan.largest);
    }
    rank.checkpoint(1 - std::pow(share_of(layout.n - top, layout.n), 2));
  }

  return scale_down(queue, a, largest, even);
}

template <class T>
std::optional<int> Loader<T>::normalize(Rank& rank, const BlockColumns<T>& a) const {
  double largest = 0;
  a.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
    rank.queue.run<ScanColumns<T>>(block, scans_);
    const BlockScan scan =
        summarize(rank.queue.download(scans_.first(block.columns)), columns.begin, a.layout().n);
    largest = scan.bad_row >= 0 ? INFINITY : std::max(largest, scan.largest);
  });
  for (const double other : rank.communicator.all_gather(std::vector{largest}))
    largest = std::max(largest, other);
  if (std::isinf(largest)) return std::nullopt;
  return scale_down(rank.queue, a, largest, false);
}

EIG_INSTANTIATE_CPU(ScanColumns)
EIG_INSTANTIATE_CLASS(Loader)

}  // namespace eig::impl
