// A file's matrix, read block by block in any order. Plain .npy is read where it lies.
//
// L is the matrix whose columns are the file's lines: A itself, or the transpose of A for a file by rows.
// Blocks of L are the cheap ones to read.
#pragma once

#include "io/matrix_file.hpp"

namespace eig::io {

class StoredMatrix : public Description {
 public:
  explicit StoredMatrix(MatrixFile& file) : StoredMatrix(file, file.load()) {}
  StoredMatrix(const Description& description, std::unique_ptr<RawEntries> cells)
      : Description(description), cells_(std::move(cells)) {}

  // Reads a block of A.
  template <Scalar T>
  void read(const Block<T>& block) const;
  // Reads a block of L.
  template <Scalar T>
  void read_lines(const Block<T>& block) const;
  // Reads a block of L, with zeros for what the file leaves to its symmetry.
  template <Scalar T>
  void read_held(const Block<T>& block) const;
  // Returns true only if read_held would give zeros.
  [[nodiscard]] bool is_blank(Range lines, Range part) const;

  // Returns this matrix, or if it is by rows, a copy by columns within the FileBudget.
  [[nodiscard]] StoredMatrix by_columns() const;
  // Returns the transpose of a matrix without a symmetry. It shares the entries.
  [[nodiscard]] StoredMatrix transposed() const;
  // Writes the columns one after the other, from `offset` on. `task` names the work in reports of progress.
  void write_columns(Store& store, Index offset, const std::string& task) const;
  // Returns the edge of a square tile, of which the FileBudget has memory for two.
  [[nodiscard]] Index tile_edge() const;

  // Returns entry (j, i) of a matrix with a symmetry, from entry (i, j).
  template <Scalar T>
  [[nodiscard]] T mirror(T x) const {
    return symmetry == Symmetry::skew ? -x : symmetry == Symmetry::hermitian ? conjugate(x) : x;
  }

 private:
  template <Scalar T>
  void read_part(Index line, Range part, T* to) const;

  std::shared_ptr<const RawEntries> cells_;
};

}  // namespace eig::io
