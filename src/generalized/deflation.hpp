// Canonical orthogonalization that keeps the order of the problem, and so its stages.
//
// In the terms of dropped_panels.hpp, A becomes P^H A P and B becomes B + Z Z^H. That leaves the problem on
// the kept basis as it was, makes B well conditioned, and gives the dropped directions the eigenvalue 0. In
// the standard form they are then lifted above the spectrum, where no selection reaches.
#pragma once

#include "generalized/dropped_panels.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// The lifted eigenvalues lie above this share of their shift, and all others below it.
constexpr double kLiftedShare = 0.75;

// All ranks make all calls.
template <class T>
class BasisDeflation {
 public:
  // The panels are at most `width` wide.
  BasisDeflation(Arena& arena, Index n, Index width);

  void project(Rank& rank, const DroppedPanels<T>& dropped, const LowerTriangle<T>& a) const;
  void fill_in(Rank& rank, const DroppedPanels<T>& dropped, const LowerTriangle<T>& b) const;

  // Adds shift Y Y^H to the standard form c, where Y = L^H N. Returns the shift, which is at least `least`
  // and a few times the norm of c. A larger one would cost the other eigenvalues their accuracy.
  double lift(Rank& rank, const DroppedPanels<T>& dropped, const LowerTriangle<T>& l,
              const LowerTriangle<T>& c, double least) const;

 private:
  [[nodiscard]] Matrix<T> product_for(Index columns) const { return product_.as_matrix(n_, columns, n_); }
  [[nodiscard]] double estimate_norm(Rank& rank, const LowerTriangle<T>& c) const;

  Index n_;
  Vector<T> product_;  // With no padding, its columns are one contiguous message.
  Matrix<T> square_;
};

}  // namespace eig::impl
