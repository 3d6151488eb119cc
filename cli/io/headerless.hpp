// Binary files that hold nothing but their entries.
#pragma once

#include "io/matrix_file.hpp"

namespace eig::io {

// Reads a square array, whose order follows from the file's size.
std::unique_ptr<MatrixFile> open_raw(InputFile file, const Dtype& dtype, bool by_rows);

// Returns whether the name is that of a relationship matrix from GCTA or PLINK: X.grm.bin or X.rel.bin.
bool is_relationship_matrix(std::string_view name);
// The file's size and the number of samples tell its type and shape. That number is `size`, or if that is
// 0, the length of the .id file.
std::unique_ptr<MatrixFile> open_relationship_matrix(InputFile file, Index size);

}  // namespace eig::io
