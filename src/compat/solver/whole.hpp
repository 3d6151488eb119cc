// The solve of a call whose matrices are in one piece.
#pragma once

#include "compat/solver/arguments.hpp"

namespace eig::compat {

// Solves for the call's selection, and returns the eigenvalues. The eigenvectors replace A unless there is a
// Z, and B becomes its factor. The arrays are on the host unless `where` is given.
std::vector<double> solve_whole(const Arguments& call, Options options,
                                std::optional<DeviceStream> where = std::nullopt);

}  // namespace eig::compat
