// NIST's Matrix Market text format.
#pragma once

#include "io/matrix_file.hpp"

namespace eig::io {

std::unique_ptr<MatrixFile> open_matrix_market(InputFile file);

}  // namespace eig::io
