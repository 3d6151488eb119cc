// LAPACK as the reference on the CPU.
#pragma once

#include "card.hpp"
#include "generator.hpp"

namespace eig::bench {

// Throws invalid_argument if LAPACK's 32-bit workspace sizes cannot describe the problem.
void require_lapack_size(Index n, bool vectors);

// xSYEVD or xHEEVD on an array of its own; with a `metric`, xSYGVD or xHEGVD. Only that call is timed.
template <Scalar T>
PeerResult solve_with_lapack(const Generator<T>& generator, const Generator<T>* metric, Form form,
                             bool vectors);

// "OpenBLAS, Haswell kernels, 16 threads".
std::string describe_lapack();

}  // namespace eig::bench
