#include "checkpoint/column_file.hpp"

namespace eig::impl {

namespace {

// Calls visit(offset in the file, part of a column) for what the file holds of a block.
template <class Visit>
void for_stored(const ColumnLayout& layout, Index row, Index column, Matrix<std::byte> block, Visit visit) {
  for (Index j = 0; j < block.columns; ++j) {
    const Index below = (row - layout.top(column + j)) * layout.entry_bytes;
    visit(layout.offset(column + j) + greater(below, 0), block.column(j).from(greater(-below, 0)));
  }
}

}  // namespace

void ColumnFile::write(Index row, Index column, Matrix<std::byte> block) const {
  const File file = create();
  const auto writes = [&] {
    for_stored(layout, row, column, block,
               [&](Index offset, Vector<std::byte> part) { file.write(offset, part.data, part.size); });
  };
  folder.is_shared()
      ? file.with_lock(layout.offset(column), layout.bytes({column, column + block.columns}), writes)
      : writes();
}

void ColumnFile::read(Index row, Index column, Matrix<std::byte> block) const {
  const File file = File::open(folder.path_of(name), File::Access::read);
  for_stored(layout, row, column, block, [&](Index offset, Vector<std::byte> part) {
    std::fill_n(part.data + part.size - block.rows, block.rows - part.size, std::byte{0});
    file.read(offset, part.data, part.size);
  });
}

void ColumnFile::require_columns(Index end) const {
  std::error_code error;
  const auto size = static_cast<Index>(std::filesystem::file_size(folder.path_of(name), error));
  if (error == std::errc::no_such_file_or_directory) folder.refuse_damaged(name + " is missing");
  if (!error && size < layout.offset(end)) folder.refuse_damaged(name + " is cut short");
}

MatrixRef ColumnFile::as_matrix(Index columns) const {
  return {.place = Place::callback,
          .entry_bytes = layout.entry_bytes,
          .rows = layout.rows,
          .columns = columns,
          .fill = [file = *this](Index row, Index column, Matrix<std::byte> block, std::span<const double>) {
            file.read(row, column, block);
          }};
}

}  // namespace eig::impl
