// Matrices with several scales, and the references that judge their small eigenvalues.
#pragma once

#include "solve/checker.hpp"

namespace eig::solve_test {

// A real, dense and well conditioned correlation matrix.
Dense correlation(Index n, std::uint64_t seed = 1);

// D a D, for D = diag(scale(i)).
Dense in_units(const Dense& a, const std::function<double(Index)>& scale);

// The ascending eigenvalues of a real positive definite matrix, each to relative accuracy. They are the
// squared singular values of its Cholesky factor, by LAPACK's Jacobi method.
std::vector<double> definite_values(const Dense& a);

// By LAPACK's heevd in this precision, without vectors.
std::vector<double> lapack_values(const Dense& a, Precision precision, Triangle triangle);

// The greatest among the first exact.size() values, or NaN.
double relative_error(const std::vector<double>& values, const std::vector<double>& exact);

}  // namespace eig::solve_test
