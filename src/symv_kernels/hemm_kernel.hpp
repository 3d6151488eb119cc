// The ways to form A x for a panel's worth of columns.
#pragma once

namespace eig::impl {

enum class HemmKernel {
  gemm,    // Two products for each block column, which read it twice.
  split,   // For 64 columns of floats, on the TF32 tensor cores.
  strips,  // For 32 columns of a real type, on the FP64 tensor cores.
};

}  // namespace eig::impl
