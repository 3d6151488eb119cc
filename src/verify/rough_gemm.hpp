// Products of which only about three digits matter. A GPU rounds their operands to TF32.
#pragma once

#include "blas/gemm.hpp"

namespace eig::impl::verify {

template <class T>
struct RoughGemm {
  Gemm<T> product;

  void cpu() const { product.cpu(); }
  void gpu(const Gpu& gpu) const;
};

// c = a b + beta c, in single precision. No dimension is 0, and no operand is cut.
template <class T>
void rough_gemm(Queue& queue, std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b,
                double beta, Matrix<T> c) {
  expect(a.rows() == c.rows && b.columns() == c.columns && a.columns() == b.rows(),
         "a product's shapes agree");
  queue.admit(a.matrix, b.matrix, c);
  queue.run<RoughGemm<T>>(Gemm<T>{T{1}, a, b, convert<T>(beta), c});
}

}  // namespace eig::impl::verify
