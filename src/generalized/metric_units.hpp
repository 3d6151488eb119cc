// A change of units that makes B's diagonal of order 1, so that the caller's own units do not matter. With
// D = diag(2^shifts) it is exact, and changes no eigenvalue.
//
//   Form               B becomes   A becomes       u is
//   A u = lambda B u   D B D       D A D           D times the new one
//   A B u = lambda u   D B D       D^-1 A D^-1     D times the new one
//   B A u = lambda u   D B D       D^-1 A D^-1     D^-1 times the new one
#pragma once

#include "eig/matrix.hpp"
#include "storage/profile.hpp"

namespace eig::impl {

class MetricUnits {
 public:
  MetricUnits(Arena& arena, Index n, Form form)
      : form_(form), shifts_(arena.vector<int>(n)), inverse_(arena.vector<int>(n)) {}

  // Chooses D to bring each positive entry of B's diagonal into [1/2, 2).
  void choose(Queue& queue, const std::vector<double>& diagonal) {
    std::vector<int> inverse;
    on_host_.clear();
    for (const double entry : diagonal) {
      inverse.push_back(entry > 0 ? (std::ilogb(entry) + 1) >> 1 : 0);
      on_host_.push_back(-inverse.back());
    }
    queue.upload(on_host_, shifts_);
    queue.upload(inverse, inverse_);
  }

  // Returns a diagonal of B in the new units.
  [[nodiscard]] std::vector<double> converted(std::vector<double> diagonal) const {
    for (std::size_t i = 0; i < diagonal.size(); ++i) diagonal[i] = std::scalbn(diagonal[i], 2 * on_host_[i]);
    return diagonal;
  }

  // These shifts take each matrix into the new units.
  [[nodiscard]] Vector<int> of_b() const { return shifts_; }
  [[nodiscard]] Vector<int> of_a() const { return form_ == Form::ax_lambda_bx ? shifts_ : inverse_; }
  [[nodiscard]] Vector<int> of_u() const { return form_ == Form::bax_lambda_x ? shifts_ : inverse_; }
  // These shifts take the rows of U back to the caller's units.
  [[nodiscard]] Vector<int> of_u_back() const { return form_ == Form::bax_lambda_x ? inverse_ : shifts_; }

 private:
  Form form_;
  Vector<int> shifts_, inverse_;
  std::vector<int> on_host_;  // A copy of the shifts.
};

}  // namespace eig::impl
