#include "io/stored_matrix.hpp"

namespace eig::io {

using impl::greater;
using impl::kBytes;
using impl::lesser;

namespace {

constexpr Index kDecodedAtOnce = 1024;
// Rows go to a column-major block this many at a time, so that they fill cache lines.
constexpr Index kRowsAtOnce = 16;
constexpr Index kSmallestTile = 128, kLargestTile = 2048;

template <class T>
Range rows_of(const Block<T>& block) {
  return {block.first_row, block.first_row + block.rows};
}

}  // namespace

template <Scalar T>
void StoredMatrix::read_part(Index line, Range part, T* to) const {
  const Dtype& dtype = cells_->dtype();
  if (dtype.code == dtype_of(kPrecision<T>).code && !dtype.swapped) return cells_->read(line, part, to);
  const auto most = static_cast<std::size_t>(lesser(part.size(), kDecodedAtOnce));
  std::vector<std::complex<double>> bytes(most), values(most);
  for (Index first = part.begin; first < part.end; first += kDecodedAtOnce) {
    const Range piece{first, lesser(first + kDecodedAtOnce, part.end)};
    values.resize(static_cast<std::size_t>(piece.size()));
    cells_->read(line, piece, bytes.data());
    dtype.decode(reinterpret_cast<const char*>(bytes.data()), dtype.swapped, values);
    for (const std::complex<double> value : values) *to++ = make_scalar<T>(value.real(), value.imag());
  }
}

bool StoredMatrix::is_blank(Range lines, Range part) const {
  if (symmetry != Symmetry::general) {
    if (first_line_above == 0 && part.end <= lines.begin) return true;
    if (first_line_below == 0 && part.begin >= lines.end) return true;
  }
  for (Index line = lines.begin; line < lines.end; ++line) {
    if (!cells_->is_blank(line, part)) return false;
  }
  return true;
}

template <Scalar T>
void StoredMatrix::read_held(const Block<T>& block) const {
  if (block.rows == 0) return;
  for_columns(block.rows, block.columns, [&](Index first, Index last) {
    for (Index j = first; j < last; ++j) read_part(block.first_column + j, rows_of(block), &block(0, j));
  });
}

template <Scalar T>
void StoredMatrix::read_lines(const Block<T>& block) const {
  read_held(block);
  if (symmetry == Symmetry::general || block.columns == 0) return;
  const Range part{block.first_column, block.first_column + block.columns};
  std::vector<T> opposite(static_cast<std::size_t>(block.columns));
  for (Index i = 0, line = block.first_row; i < block.rows; ++i, ++line) {
    if (is_blank({line, line + 1}, part)) continue;
    read_part(line, part, opposite.data());
    for (Index j = 0; const T x : opposite) {
      if (x != T{} && block(i, j) == T{}) block(i, j) = mirror(x);
      ++j;
    }
  }
}

template <Scalar T>
void StoredMatrix::read(const Block<T>& block) const {
  if (!by_rows) return read_lines(block);
  if (block.rows == 0 || block.columns == 0) return;
  std::vector<T> entries(static_cast<std::size_t>(lesser(kRowsAtOnce, block.rows) * block.columns));
  for (Index top = 0; top < block.rows; top += kRowsAtOnce) {
    const Block<T> lines{entries.data(),
                         block.first_column,
                         block.first_row + top,
                         block.columns,
                         lesser(kRowsAtOnce, block.rows - top),
                         block.columns};
    read_lines(lines);
    for (Index j = 0; j < lines.rows; ++j) {
      for (Index i = 0; i < lines.columns; ++i) block(top + i, j) = lines(j, i);
    }
  }
}

Index StoredMatrix::tile_edge() const {
  const Index entries = greater(file_budget->memory_left(), 0) / (2 * dtype_of(precision).bytes);
  return std::clamp(static_cast<Index>(std::sqrt(entries)), kSmallestTile, kLargestTile);
}

StoredMatrix StoredMatrix::by_columns() const {
  if (!by_rows) return *this;
  const Dtype dtype = dtype_of(precision);
  const auto store = std::make_shared<Store>(file_budget);
  store->grow(rows * columns * dtype.bytes);
  write_columns(*store, 0, "transposing " + name);
  return {{name, rows, columns, precision, file_budget}, dense_entries(store, dtype, rows)};
}

StoredMatrix StoredMatrix::transposed() const {
  StoredMatrix transpose = *this;
  std::swap(transpose.rows, transpose.columns);
  transpose.by_rows = !by_rows;
  return transpose;
}

void StoredMatrix::write_columns(Store& store, Index offset, const std::string& task) const {
  const Index edge = tile_edge();
  with_type(precision, [&]<class T>(T) {
    std::vector<T> entries(static_cast<std::size_t>(lesser(edge, rows) * lesser(edge, columns)));
    for (Index top = 0; top < rows; top += edge) {
      file_budget->report(task, static_cast<double>(top) / static_cast<double>(rows));
      for (Index left = 0, height = lesser(edge, rows - top); left < columns; left += edge) {
        const Block<T> tile{entries.data(), top, left, height, lesser(edge, columns - left), height};
        read(tile);
        for (Index j = 0; j < tile.columns; ++j) {
          store.write(offset + (top + (left + j) * rows) * kBytes<T>, &tile(0, j), height * kBytes<T>);
        }
      }
    }
  });
}

#define EIG_BLOCK_READERS(T)                                     \
  template void StoredMatrix::read(const Block<T>&) const;       \
  template void StoredMatrix::read_lines(const Block<T>&) const; \
  template void StoredMatrix::read_held(const Block<T>&) const;
EIG_BLOCK_READERS(float)
EIG_BLOCK_READERS(double)
EIG_BLOCK_READERS(std::complex<float>)
EIG_BLOCK_READERS(std::complex<double>)

}  // namespace eig::io
