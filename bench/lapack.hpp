// LAPACK as the reference on the CPU.
#pragma once

#include "card.hpp"
#include "generator.hpp"

namespace eig::bench {

// Throws invalid_argument if LAPACK's 32-bit workspace sizes cannot describe the problem.
void require_lapack_size(Index n, bool vectors);

// xSYEVD or xHEEVD on an array of its own. Only that call is timed.
template <Scalar T>
PeerResult solve_with_lapack(const Generator<T>& generator, bool vectors);

// "OpenBLAS, Haswell kernels, 16 threads".
std::string describe_lapack();

}  // namespace eig::bench
