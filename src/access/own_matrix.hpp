// Matrices that the library keeps beyond the devices, and reaches as it does a caller's.
#pragma once

#include "access/matrix_ref.hpp"
#include "dist/host_group.hpp"
#include "host/scratch_file.hpp"

namespace eig::impl {

// Describes a matrix that has no place yet. Several processes take its columns in turn.
MatrixRef dealt_matrix(const HostGroup& group, Index rows, Index columns, Index entry_bytes);

// Returns the size of the largest part that any process has of such a matrix.
Index dealt_bytes(const HostGroup& group, const MatrixRef& matrix);

// These return `matrix` in new room, which lasts as long as any copy of the result.
MatrixRef placed_in_memory(MatrixRef matrix);
MatrixRef placed_on_disk(MatrixRef matrix, const ScratchDirectory& directory, Reserve reserve);

}  // namespace eig::impl
