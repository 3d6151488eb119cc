// A matrix as rows of text, the way numpy.savetxt, pandas, R and spreadsheets write one.
#pragma once

#include "io/matrix_file.hpp"

namespace eig::io {

// Reads the whole file, since a table does not say its size. The matrix is its square block of numbers.
std::unique_ptr<MatrixFile> open_table(InputFile file, const TableOptions& options);

}  // namespace eig::io
