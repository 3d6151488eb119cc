// A vendor's solver for the hand-off's tests: cuSOLVER on a GPU, LAPACK on the CPU, and either may be
// spoiled.
#pragma once

#include "trust/injector.hpp"

namespace eig::solve_test {

enum class Flaw {
  none,
  absent,
  refusal,  // Of the size query.
  status,
  info,
  nan_value,
  wrong_value,
  wrong_vector,  // This and the next are in the last column.
  repeated_vector
};

// Serves the solvers that the injector reaches, and must outlive them.
struct VendorStandIn {
  explicit VendorStandIn(Injector& injector);

  Flaw flaw = Flaw::none;
  int solves = 0;
};

}  // namespace eig::solve_test
