// From a generalized problem to C y = lambda y (LAPACK's sygst and hegst).
//
//   Form               C              u
//   A u = lambda B u   L^-1 A L^-H    L^-H y
//   A B u = lambda u   L^H A L        L^-H y
//   B A u = lambda u   L^H A L        L y
#pragma once

#include "eig/matrix.hpp"
#include "storage/shared_panel.hpp"

namespace eig::impl {

// a = (a + a^H) / 2. Unlike a copy of one triangle, this keeps an error of the form L^-1 E L^-H in that form.
template <class T>
struct Symmetrize {
  Matrix<T> a;

  [[nodiscard]] Extent extent() const { return {a.rows, a.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    if (i < j) return;
    const T mean = (a(i, j) + conj(a(j, i))) * Real<T>{0.5};
    a(j, i) = conj(mean);
    a(i, j) = mean;
  }
};

// Step k needs only block column k of L, and passes once over A.
template <class T>
class StandardForm {
 public:
  StandardForm(Arena& arena, const Distribution& dist, Form form);

  // Replaces a with C.
  void reduce(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& a) const;

 private:
  void solve(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& a) const;
  void multiply(Rank& rank, const LowerTriangle<T>& l, const LowerTriangle<T>& a) const;

  Form form_;
  SharedPanel<T> of_l_, of_a_;
  Matrix<T> square_;
};

}  // namespace eig::impl
