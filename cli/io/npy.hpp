// NumPy's .npy format.
#pragma once

#include "io/matrix_file.hpp"

namespace eig::io {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Reads versions 1 to 3, either byte order and storage order, and one or two dimensions.
std::unique_ptr<MatrixFile> open_npy(InputFile file);

constexpr Index kNpyHeaderBytes = 128;

// Returns the header for entries in Fortran order. With no `columns` they are a vector.
std::string npy_header(Precision precision, Index rows, std::optional<Index> columns);

}  // namespace eig::io
