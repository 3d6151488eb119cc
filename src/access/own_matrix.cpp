#include "access/own_matrix.hpp"

#include "host/resources.hpp"

namespace eig::impl {

MatrixRef dealt_matrix(const HostGroup& group, Index rows, Index columns, Index entry_bytes) {
  MatrixRef matrix{.place = Place::callback, .entry_bytes = entry_bytes, .rows = rows, .columns = columns};
  if (group.processes() > 1) matrix.layout = BlockCyclic{{}, {1, group.processes(), group.process()}};
  return matrix;
}

Index dealt_bytes(const HostGroup& group, const MatrixRef& matrix) {
  return matrix.rows * ceil_div(matrix.columns, group.processes()) * matrix.entry_bytes;
}

MatrixRef placed_in_memory(MatrixRef matrix) {
  matrix.owner = allocate_host(matrix.local_bytes());
  matrix.place = Place::host;
  matrix.data = matrix.owner.get();
  matrix.ld = matrix.local_extent().rows;
  return matrix;
}

MatrixRef placed_on_disk(MatrixRef matrix, const ScratchDirectory& directory, Reserve reserve) {
  const auto file = std::make_shared<ScratchFile>(directory, matrix.local_bytes(), reserve);
  const auto by_columns = [&](auto move) {
    return [file, move, rows = matrix.rows, bytes = matrix.entry_bytes](
               Index row, Index column, Matrix<std::byte> block, std::span<const double>) {
      for (Index j = 0; j < block.columns; ++j)
        (*file.*move)((row + (column + j) * rows) * bytes, block.column(j));
    };
  };
  matrix.owner = file;
  matrix.place = Place::callback;
  matrix.fill = by_columns(&ScratchFile::read);
  matrix.take = by_columns(&ScratchFile::write);
  return matrix;
}

}  // namespace eig::impl
