// LAPACK as the reference on the CPU.
#pragma once

#include "card.hpp"
#include "generator.hpp"

namespace eig::bench {

// Throws invalid_argument if LAPACK's 32-bit workspace sizes cannot describe the problem.
void require_lapack_size(Index n, bool vectors);

// Runs xSYEVD or xHEEVD on an array of its own, or xSYGVD or xHEGVD with a `metric`. Only that call is timed.
template <Scalar T>
PeerResult solve_with_lapack(const Generator<T>& generator, const Generator<T>* metric, Form form,
                             bool vectors);

// Returns text such as "OpenBLAS, Haswell kernels, 16 threads".
std::string describe_lapack();

}  // namespace eig::bench
