// What lies behind an Input and an Output.
#pragma once

#include "access/matrix_ref.hpp"
#include "core/by_type.hpp"

// A FactoredMetric fills in B, its dropped directions and its condition, and an Input adds A and the
// originals. An Output fills in U, the factor and the functions, whose rows a call sets.
template <eig::Scalar T>
struct eig::FactoredMetric<T>::Details : impl::Operands {};
template <eig::Scalar T>
struct eig::Input<T>::Details : impl::Operands {};
template <eig::Scalar T>
struct eig::Output<T>::Details : impl::Operands {};

namespace eig::impl {
template <Scalar T>
constexpr ScalarType kScalarType{sizeof(std::real(T{})) == sizeof(float), !std::is_floating_point_v<T>};
}  // namespace eig::impl

// Expands MACRO(T) for each public scalar type.
#define EIG_FOR_EACH_PUBLIC_SCALAR(MACRO) \
  MACRO(float) MACRO(double) MACRO(std::complex<float>) MACRO(std::complex<double>)
