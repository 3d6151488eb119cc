// Judging a file's matrix before it is solved, in one pass over pairs of tiles.
#pragma once

#include "io/stored_matrix.hpp"

namespace eig::io {

// Throws unless the matrix is square and finite, fits `precision`, and is Hermitian to rounding. With a
// `triangle`, the other one is not looked at.
void require_hermitian(const StoredMatrix& a, Precision precision, std::optional<Triangle> triangle);

}  // namespace eig::io
