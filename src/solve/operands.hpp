// One rank's access to what lies outside the solve.
#pragma once

#include <deque>

#include "access/matrix_access.hpp"
#include "blas/vendor_solver.hpp"
#include "checkpoint/saved_vectors.hpp"

namespace eig::impl {

// What the call lacks is absent, and while the memory is counted all is.
struct OpenOperands {
  const Operands* given = nullptr;
  std::optional<MatrixAccess> a, b, dropped, u, factor;
  std::deque<std::optional<MatrixAccess>> functions;
  std::optional<MatrixAccess> copy_of_u;  // The full check will read this.
  VendorSolver* vendor = nullptr;
  SavedVectors* saved_vectors = nullptr;  // A checkpoint has this, unless nothing takes the eigenvectors.
  bool keeps_checkpoint = false, is_checked = false;
};

}  // namespace eig::impl
