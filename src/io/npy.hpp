// NumPy's .npy format.
#pragma once

#include "io/input_file.hpp"
#include "io/matrix_file.hpp"
#include "io/output_file.hpp"

namespace eig::io {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Versions 1 to 3, either byte order and storage order, and one or two dimensions.
std::unique_ptr<MatrixFile> open_npy(InputFile file);

// Writes contiguous entries in Fortran order. With no `columns` they are a vector.
void write_npy(OutputFile& file, const void* entries, Precision precision, Index rows,
               std::optional<Index> columns);

}  // namespace eig::io
