// The condition number of B, once it is scaled to a unit diagonal, from its Cholesky factor.
#pragma once

#include <iomanip>

#include "dist/rank.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// From this condition number on, B is singular to working precision. Rounding in the factorization alone
// gives a singular matrix a least eigenvalue of a few epsilon, and so a condition number near 1 / epsilon.
template <class T>
constexpr double kSingularCondition = 1 / (8 * kEpsilon<T>);

constexpr const char* kDependentBasisAdvice =
    "; for a nearly dependent basis, set or raise metric-threshold (--metric-threshold 1e-7)";

template <class T>
std::string describe_singular(double condition) {
  return concatenate(
      std::setprecision(2),
      "B is singular to working precision: scaled to a unit diagonal, its condition number is ",
      std::isinf(condition) ? "beyond " : "about ", std::fmin(condition, std::numeric_limits<Real<T>>::max()),
      ", and the limit in ", kIsSingle<T> ? "single" : "double", " precision is ", kSingularCondition<T>);
}

template <class T>
class ConditionEstimator {
 public:
  ConditionEstimator(Arena& arena, const Distribution& dist);

  // Returns a lower bound in the 2-norm, from a few steps of the power iteration on B and on its inverse; it
  // is infinite if that overflows. `diagonal` is that of B = l l^H. All ranks call this, and get the same
  // result.
  double estimate(Rank& rank, const LowerTriangle<T>& l, const std::vector<double>& diagonal) const;

 private:
  double largest_eigenvalue(Rank& rank, const std::vector<double>& weights,
                            const std::function<void()>& multiply) const;
  void multiply(Rank& rank, const LowerTriangle<T>& l) const;
  void solve(Rank& rank, const LowerTriangle<T>& l) const;

  // The vectors are rows, so that a range of their entries is one contiguous message.
  Matrix<T> x_, y_, inner_;
};

}  // namespace eig::impl
