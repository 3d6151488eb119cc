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

  // Chooses D to bring each positive entry of B's diagonal into [1/2, 2). Returns the new diagonal.
  std::vector<double> choose(Queue& queue, const Profile& b) const {
    std::vector<int> shifts, inverse;
    std::vector<double> diagonal;
    for (const ColumnScan& column : b.columns) {
      inverse.push_back(column.diagonal > 0 ? (std::ilogb(column.diagonal) + 1) >> 1 : 0);
      shifts.push_back(-inverse.back());
      diagonal.push_back(std::scalbn(column.diagonal, 2 * shifts.back()));
    }
    queue.upload(shifts, shifts_);
    queue.upload(inverse, inverse_);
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
};

}  // namespace eig::impl
