// A large matrix in a checkpoint's folder, column after column. Its layout depends on no plan.
#pragma once

#include "access/matrix_ref.hpp"
#include "checkpoint/folder.hpp"

namespace eig::impl {

struct ColumnLayout {
  // A file of whole columns leaves this much room at its start, where a .npy header fits.
  static constexpr Index kHeaderBytes = 128;

  Index rows, entry_bytes;
  // If this is set, the file starts with that column, and holds each from the diagonal down.
  std::optional<Index> triangle_from = std::nullopt;

  [[nodiscard]] Index top(Index column) const { return triangle_from ? column : 0; }
  [[nodiscard]] Index offset(Index column) const {
    if (!triangle_from) return kHeaderBytes + column * rows * entry_bytes;
    const Index before = column - *triangle_from;
    return (before * (rows - *triangle_from) - before * (before - 1) / 2) * entry_bytes;
  }
  [[nodiscard]] Index bytes(Range columns) const { return offset(columns.end) - offset(columns.begin); }
};

// Each call opens the file anew, since only then does a network file system show another machine's writes.
// The blocks are in host memory, and their first entry is (row, column).
struct ColumnFile {
  const CheckpointFolder& folder;
  std::string name;
  ColumnLayout layout;

  [[nodiscard]] File create() const { return File::open(folder.path_of(name), File::Access::create); }
  void write(Index row, Index column, Matrix<std::byte> block) const;
  // What lies above a triangle arrives as zeros.
  void read(Index row, Index column, Matrix<std::byte> block) const;

  // Refuses the checkpoint unless the file reaches to the end of so many columns.
  void require_columns(Index end) const;
  [[noreturn]] void refuse_damaged() const { folder.refuse_damaged(name + " does not match its checksum"); }

  // Returns the first columns as a matrix that can be read.
  [[nodiscard]] MatrixRef as_matrix(Index columns) const;
};

}  // namespace eig::impl
