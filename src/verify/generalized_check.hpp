// The full check of a generalized problem.
//
// In each round a rank keeps some columns of U on the device, and streams A, B and U past them. No factor of
// B is formed, but one that was given stands for B.
#pragma once

#include "verify/full_check.hpp"

namespace eig::impl::verify {

template <class T>
std::unique_ptr<typename FullCheck<T>::Method> make_generalized_check(Arena& arena, const CheckShape& shape);

}  // namespace eig::impl::verify
