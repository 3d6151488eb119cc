// Faster forms of the solver's largest products. The checks use neither.
//
// In complex double, three real products stand for four. The errors are then relative to the entries' moduli,
// not to their parts.
//
// Single-precision products run on the half-precision tensor cores, which are over ten times faster.
//
// Each operand is scaled into FP16's range and split into a high and a low part, which keep 22 bits between
// them. Three products then stand for one: low high + high low + high high. FP16 has as many bits as TF32 at
// twice its rate. What it lacks in range makes the error relative to each tile's largest entry, and so this
// serves only where that is all that matters.
#pragma once

#include <cstdint>

#include "blas/gemm.hpp"
#include "device/arena.hpp"

namespace eig::impl {

// Sizes count real numbers, two for a complex entry.
struct SplitShape {
  // Tensor cores truncate as they accumulate, so no more terms than this are summed there.
  static constexpr Index kDepth = 1024;
  static constexpr Index kAlignment = 8;

  Index edge = 0;        // The edge of a tile of the result. With 0, nothing is split.
  Index least_work = 0;  // Products of fewer multiplications are not split.
};

// Computes one tile of c = alpha a b + beta c. Other code calls GemmEngine.
template <class T>
struct SplitGemm {
  float alpha;
  Operand<T> a, b;
  float beta;
  Matrix<T> c;
  Vector<std::uint16_t> split_a, split_b;
  Vector<float> scalars;

  void cpu() const { Gemm<T>{T(alpha), a, b, T(beta), c}.cpu(); }
  void gpu(const Gpu& gpu) const;
};

// This is one vendor call, with three real products.
struct Gemm3m {
  Gemm<Complex128> product;

  void cpu() const { product.cpu(); }
  void gpu(const Gpu& gpu) const;
};

template <class T>
class GemmEngine {
 public:
  GemmEngine(Arena& arena, SplitShape shape);

  // Splits no later product. This is for operands whose small entries matter.
  void stop_splitting() { shape_.edge = 0; }

  // Computes what gemm() does, in a faster form where that pays.
  void multiply(Queue& queue, double alpha, Operand<T> a, Operand<T> b, double beta, Matrix<T> c) const;

  // Computes c += alpha a b on and under the diagonal. An entry above it may or may not change.
  void add_to_lower(Queue& queue, double alpha, Operand<T> a, Operand<T> b, Matrix<T> c) const;

 private:
  SplitShape shape_;
  Vector<std::uint16_t> split_a_, split_b_;
  Vector<float> scalars_;
};

}  // namespace eig::impl
