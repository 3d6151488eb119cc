// From the eigenvectors y of the standard form to those of the generalized problem, as the table in
// standard_form.hpp gives them.
#pragma once

#include "eig/matrix.hpp"
#include "storage/column_broadcast.hpp"

namespace eig::impl {

template <class T>
class BackSubstitution {
 public:
  BackSubstitution(Arena& arena, const Distribution& dist, Form form, Index slab_width);

  // Replaces a slab of y with u. All ranks call this together; x may be empty.
  void apply(Rank& rank, const LowerTriangle<T>& l, Matrix<T> x) const;

 private:
  Form form_;
  ColumnBroadcast<T> broadcast_;
  Matrix<T> block_row_;
};

}  // namespace eig::impl
