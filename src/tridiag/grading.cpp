#include "tridiag/grading.hpp"

#include <algorithm>
#include <numeric>

namespace eig::impl {

namespace {

// Scales count as different once their exponents differ by more than this.
constexpr Index kNotableExponents = 8;

// For D C D with entries of order 1 in C, row i has the scale d[i]^2. Its diagonal entry may be small by
// chance, but the square of its largest entry over the largest of all is a lower bound too.
Index scale_of(const ColumnScan& column, Index largest) {
  if (column.exponent == kNoExponent) return kNoExponent;
  return greater(column.diagonal == 0 ? kNoExponent : std::ilogb(column.diagonal),
                 2 * column.exponent - largest);
}

// Returns the diagonal block that starts at row `first` and that nothing couples to the rows after it.
Range uncoupled_block(Vector<const ColumnScan> columns, Index first) {
  Index end = first + 1;
  for (Index j = first; j < end; ++j) end = greater(end, columns[j].last_row + 1);
  return {first, end};
}

}  // namespace

// The reduction keeps uncoupled blocks apart and leaves a tridiagonal one as it is. A permutation must not
// spoil either, so it stays within the other blocks.
Grading find_grading(const Profile& profile) {
  const Vector<const ColumnScan> columns = host_view(profile.columns);
  std::vector<Index> order(profile.columns.size()), all_scales(order.size());
  const Vector<Index> scales = host_view(all_scales);
  std::iota(order.begin(), order.end(), 0);
  Index least = profile.exponent;
  for (Range rows; rows.end < columns.size;) {
    rows = uncoupled_block(columns, rows.end);
    Index largest = kNoExponent;
    for (Index j = rows.begin; j < rows.end; ++j) largest = greater(largest, columns[j].exponent);

    bool is_tridiagonal = true, rises = false, falls = false;
    Index lowest = largest, highest = kNoExponent;
    for (Index j = rows.begin; j < rows.end; ++j) {
      scales[j] = scale_of(columns[j], largest);
      is_tridiagonal = is_tridiagonal && columns[j].last_row <= j + 1;
      if (scales[j] == kNoExponent) continue;
      rises = rises || scales[j] > lowest + kNotableExponents;
      falls = falls || scales[j] + kNotableExponents < highest;
      lowest = lesser(lowest, scales[j]);
      highest = greater(highest, scales[j]);
      least = lesser(least, lowest);
    }
    if (!rises || is_tridiagonal) continue;
    // Where reversing the block is enough, that keeps a band matrix banded.
    const auto first = order.begin() + rows.begin, last = order.begin() + rows.end;
    std::reverse(first, last);
    if (falls) std::stable_sort(first, last, [&](Index i, Index j) { return scales[i] > scales[j]; });
  }
  if (std::ranges::is_sorted(order)) order = {};
  return {least + kNotableExponents < profile.exponent, std::move(order)};
}

template <class T>
SymmetricPermutation<T>::SymmetricPermutation(Arena& arena, const Distribution& dist, Index step)
    : step_(step),
      whole_(arena.vector<T>(dist.n * 2 * step)),
      moved_(arena.vector<Index>(2 * step)),
      origins_(arena.vector<Index>(dist.n)),
      origin_slots_(arena.vector<Index>(2 * step)) {}

template <class T>
void SymmetricPermutation<T>::apply(Rank& rank, const LowerTriangle<T>& a,
                                    const std::vector<Index>& order) const {
  // The row of the matrix that is now at each position, the inverse of that, and where it was before this
  // step.
  std::vector<Index> row_at(order.size()), position_of(order.size()), origins(order.size());
  std::iota(row_at.begin(), row_at.end(), 0);
  position_of = row_at;
  const Vector<Index> rows = host_view(row_at), positions = host_view(position_of);
  for (Index k = 0; k < ceil_div(rows.size, step_); ++k) {
    std::iota(origins.begin(), origins.end(), 0);
    const Range settled = Range{0, rows.size}.piece(k, step_);
    for (Index i = settled.begin; i < settled.end; ++i) {
      const Index j = positions[host_view(order)[i]];
      std::swap(positions[rows[i]], positions[rows[j]]);
      std::swap(rows[i], rows[j]);
      std::swap(host_view(origins)[i], host_view(origins)[j]);
    }
    exchange(rank, a, origins);
    rank.progress(0);
  }
}

// Row and column i become those at origins[i]. All ranks get the columns that move, each entry summed with
// zeros.
template <class T>
void SymmetricPermutation<T>::exchange(Rank& rank, const LowerTriangle<T>& a,
                                       const std::vector<Index>& origins) const {
  Queue& queue = rank.queue;
  const Index n = a.distribution().n;
  std::vector<Index> moved, origin_slots;
  for (Index i = 0; i < n; ++i) {
    if (host_view(origins)[i] != i) moved.push_back(i);
  }
  if (moved.empty()) return;
  const auto slot_of = [&](Index i) -> Index { return std::ranges::lower_bound(moved, i) - moved.begin(); };
  origin_slots.reserve(moved.size());
  for (const Index i : moved) origin_slots.push_back(slot_of(host_view(origins)[i]));
  queue.upload(moved, moved_);
  queue.upload(origins, origins_);
  queue.upload(origin_slots, origin_slots_);

  const Matrix<T> whole = whole_.as_matrix(n, std::ssize(moved), n);
  const auto move = [&](Access access, Vector<Index> from) {
    const Range blocks{0, a.distribution().block_of(moved.back()) + 1};
    a.for_each(blocks, Order::any, access, [&](Range columns, Matrix<T> block) {
      const Index first = slot_of(columns.begin);
      queue.run<MoveColumns<T>>(block, whole, moved_, Range{first, slot_of(columns.end)}, false, from,
                                origin_slots_);
      queue.run<MoveColumns<T>>(block, whole, moved_, Range{first, whole.columns}, true, from, origin_slots_);
    });
  };
  fill(queue, whole, T{});
  move(Access::read, {});
  rank.communicator.all_reduce(queue, whole.storage());
  move(Access::write, origins_);
}

template <class T>
void RowPermutation<T>::undo(Queue& queue, const std::vector<Index>& order, Matrix<T> x) const {
  queue.upload(order, order_);
  for (Index k = 0; k < ceil_div(x.columns, copy_.columns); ++k) {
    const Matrix<T> some = x.column_range(Range{0, x.columns}.piece(k, copy_.columns));
    const Matrix<T> before = copy_.column_range({0, some.columns});
    copy(queue, some, before);
    queue.run<ScatterRows<T>>(before, some, order_);
  }
}

EIG_INSTANTIATE_CLASS(SymmetricPermutation)
EIG_INSTANTIATE_CLASS(RowPermutation)

}  // namespace eig::impl
