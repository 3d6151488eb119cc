// A long run of FP64 products holds an H100 at its power limit. The kernel with the largest tiles moves the
// least data, and so is then the fastest, by up to 7%. cuBLAS's own choice suits a card that is still cool.
#pragma once

#include "blas/gemm.hpp"

namespace eig::impl {

// Enqueues the product if it is large and cuBLASLt offers such a kernel, and returns whether it does.
bool multiply_in_large_tiles(const Gpu& gpu, const Gemm<double>& product);

}  // namespace eig::impl
