// FP64 products from integer ones (the Ozaki scheme), for cards whose own FP64 is slow.
//
// cuBLAS picks the number of bits from the operands, and takes native FP64 if they need more than it allows.
// So the result is as accurate either way, for graded matrices too.
#pragma once

#include "blas/gemm.hpp"

namespace eig::impl {

constexpr int kMostEmulatedBits = 79;
// cuBLAS pads an emulated product's result to tiles of this edge.
constexpr Index kEmulationTile = 1024;

// Returns a bound on cuBLAS's workspace for an m x n result with inner size k, by its manual. With less, it
// would allocate memory that no plan has counted.
inline Index emulation_bytes(Index m, Index n, Index k, bool is_complex) {
  constexpr double kSlices = (kMostEmulatedBits + 1) / 8.0, kMargin = 1.25, kFixed = 0x1p27;
  const auto up = [](Index size, Index unit) { return static_cast<double>(round_up(size, unit)); };
  const double rows = up(m, kEmulationTile), columns = up(n, kEmulationTile), parts = is_complex ? 2 : 1;
  const double operands = (rows + columns) * parts * (up(k, 128) * kSlices + 4);
  const double sums = 4 * rows * columns * parts * parts * kSlices * static_cast<double>(ceil_div(k, 8192));
  return static_cast<Index>(std::min(kMargin * (operands + sums) + kFixed, 0x1p62));
}

// This is one vendor call. Other code calls gemm().
template <class T>
struct EmulatedGemm {
  Gemm<T> product;
  Emulation emulation;

  void cpu() const { product.cpu(); }
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
