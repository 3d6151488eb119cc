// Views of memory that they do not own. All offset arithmetic is here, in 64 bits.
#pragma once

#include <cstddef>

#include "core/scalar.hpp"

namespace eig::impl {

// The owner of host memory, of the caller's arrays, and of what a rank has lent to the communicator.
constexpr int kAnyRank = -1;

// The indices [begin, end).
struct Range {
  Index begin = 0, end = 0;

  [[nodiscard]] EIG_HD Index size() const { return end - begin; }
  [[nodiscard]] EIG_HD bool empty() const { return end <= begin; }
  [[nodiscard]] EIG_HD Range shifted(Index by) const { return {begin + by, end + by}; }
  // Returns piece k, when this is cut into pieces `width` long. Pieces past the end are empty.
  [[nodiscard]] EIG_HD Range piece(Index k, Index width) const {
    return {lesser(begin + k * width, end), lesser(begin + (k + 1) * width, end)};
  }
  // Returns share k of `count` nearly equal shares.
  [[nodiscard]] EIG_HD Range share(Index k, Index count) const {
    return {begin + size() * k / count, begin + size() * (k + 1) / count};
  }
};

struct Extent {
  Index rows, columns;
};

template <class T>
struct Matrix;

template <class T>
struct Vector {
  T* data = nullptr;
  Index size = 0;
  int owner = kAnyRank;

  EIG_HD T& operator[](Index i) const { return data[i]; }
  [[nodiscard]] EIG_HD Vector slice(Range r) const { return {data + r.begin, r.size(), owner}; }
  [[nodiscard]] EIG_HD Vector first(Index count) const { return slice({0, count}); }
  [[nodiscard]] EIG_HD Vector from(Index begin) const { return slice({begin, size}); }
  // Returns the leading entries as a matrix.
  [[nodiscard]] EIG_HD Matrix<T> as_matrix(Index rows, Index columns, Index ld) const {
    return {data, rows, columns, greater(ld, 1), owner};
  }
  [[nodiscard]] EIG_HD Matrix<T> as_column() const { return as_matrix(size, 1, size); }
  // Returns the same bytes as another type.
  template <class U>
  [[nodiscard]] EIG_HD Vector<U> as() const {
    return {reinterpret_cast<U*>(data), size * kBytes<T> / kBytes<U>, owner};
  }
};

// A view of a column-major matrix.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0, columns = 0, ld = 1;
  int owner = kAnyRank;

  [[nodiscard]] EIG_HD T* at(Index i, Index j) const { return data + (i + j * ld); }
  EIG_HD T& operator()(Index i, Index j) const { return *at(i, j); }
  [[nodiscard]] EIG_HD bool empty() const { return rows <= 0 || columns <= 0; }
  [[nodiscard]] EIG_HD Matrix block(Range r, Range c) const {
    return {at(r.begin, c.begin), r.size(), c.size(), ld, owner};
  }
  [[nodiscard]] EIG_HD Matrix row_range(Range r) const { return block(r, {0, columns}); }
  [[nodiscard]] EIG_HD Matrix column_range(Range c) const { return block({0, rows}, c); }
  [[nodiscard]] EIG_HD Matrix rows_from(Index begin) const { return row_range({begin, rows}); }
  [[nodiscard]] EIG_HD Matrix top_left(Index r, Index c) const { return block({0, r}, {0, c}); }
  [[nodiscard]] EIG_HD Vector<T> column(Index j) const { return {at(0, j), rows, owner}; }
  // Returns the memory from the first entry to the last, with what lies between the columns.
  [[nodiscard]] EIG_HD Vector<T> storage() const {
    return {data, empty() ? 0 : rows + (columns - 1) * ld, owner};
  }
};

template <class T>
Matrix<std::byte> as_bytes(Matrix<T> m) {
  return {reinterpret_cast<std::byte*>(m.data), m.rows * kBytes<T>, m.columns, m.ld * kBytes<T>, m.owner};
}

// Undoes as_bytes().
template <class T>
Matrix<T> as_entries(Matrix<std::byte> m) {
  return {reinterpret_cast<T*>(m.data), m.rows / kBytes<T>, m.columns, m.ld / kBytes<T>, m.owner};
}

// Returns a view of a host container, which can be indexed by Index.
template <class Container>
auto host_view(Container& container) {
  return Vector<std::remove_pointer_t<decltype(container.data())>>{container.data(),
                                                                   static_cast<Index>(container.size())};
}

// Returns part / whole, where a whole of 0 counts as 1.
inline double share_of(Index part, Index whole) {
  return static_cast<double>(part) / static_cast<double>(greater(whole, 1));
}

// Returns the leading dimension that starts every column on a 128-byte line.
template <class T>
constexpr Index padded(Index rows) {
  return round_up(greater(rows, 1), greater(128 / kBytes<T>, 1));
}

}  // namespace eig::impl
