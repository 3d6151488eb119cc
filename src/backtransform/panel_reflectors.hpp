// Applying the reflectors of the dense reduction to a slab (LAPACK's ormtr and unmtr).
#pragma once

#include "blas/gemm_engine.hpp"
#include "storage/column_broadcast.hpp"

namespace eig::impl {

// Sets the diagonal of s to 1 / tau. Where tau = 0 the column of V is zero, and any value will do.
template <class T>
struct SetInverseTaus {
  Matrix<T> s;
  Vector<T> taus;

  [[nodiscard]] Extent extent() const { return {taus.size, 1}; }
  EIG_HD void operator()(Index i, Index /*j*/) const {
    s(i, i) = taus[i] == T{} ? T(1) : reciprocal(taus[i]);
  }
};

// The reflectors, merged into groups I - V T V^H so that the work is two large products a group. This holds
// each group's T.
template <class T>
class ReflectorGroups {
 public:
  struct Group {
    Index block, first_row;
    Range columns;
    Matrix<T> t;  // If another rank holds the group, this is the place that receives its T.
  };

  // No group is wider than `group_width` or crosses a block column.
  ReflectorGroups(Arena& arena, const Distribution& dist, Index bandwidth, Index group_width);

  // Forms T for this rank's groups. `v` is as gather_band() leaves it.
  void form(Queue& queue, const LowerTriangle<T>& v, Vector<T> taus) const;

  [[nodiscard]] Index size() const { return std::ssize(groups_); }
  const Group& operator[](Index k) const { return groups_[static_cast<std::size_t>(k)]; }

 private:
  std::vector<Group> groups_;
  Matrix<T> square_;
};

template <class T>
class PanelReflectors {
 public:
  PanelReflectors(Arena& arena, const Distribution& dist, Index group_width, Index slab_width,
                  SplitShape split = {});

  // x = Q x. All ranks call this together; x may be empty.
  void apply(Rank& rank, const LowerTriangle<T>& v, const ReflectorGroups<T>& groups, Matrix<T> x) const;

 private:
  ColumnBroadcast<T> broadcast_;
  Matrix<T> first_product_, second_product_;
  GemmEngine<T> products_;
};

}  // namespace eig::impl
