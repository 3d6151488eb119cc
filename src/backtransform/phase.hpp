// An eigenvector's sign, or its phase, is free. This fixes it, so that it does not depend on the plan.
#pragma once

#include "device/queue.hpp"

namespace eig::impl {

// Makes each column's pivot real and positive. The pivot is its largest entry, or the first of those that are
// equal but for rounding, as two are in every mode of a mirror-symmetric structure.
template <class T>
struct FixPhases {
  // An entry ties with the largest if its modulus is at least this share of that.
  static constexpr double kTie = 1 - (kIsSingle<T> ? 0x1p-18 : 0x1p-32);

  Matrix<T> x;

  // Returns the column's factor. A zero or a NaN is left for the certificate to find.
  EIG_HD static Wide<T> factor_for(T pivot) {
    return modulus(pivot) > 0 ? conj(convert<Wide<T>>(pivot)) / modulus(pivot) : Wide<T>(1);
  }
  EIG_HD static T turned(T entry, Wide<T> factor, bool is_pivot) {
    const T product = convert<T>(convert<Wide<T>>(entry) * factor);
    return is_pivot ? T(real(product)) : product;
  }
  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
