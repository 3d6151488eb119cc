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

// The reflectors, merged into groups I - V T V^H so that the work is two large products a group. A group
// within one block column has its T stored there. One that spans several has it formed by all ranks at each
// use.
template <class T>
class ReflectorGroups {
 public:
  struct Group {
    Index block, first_row;
    Range columns;
    Matrix<T> t;  // If another rank holds the group, this is the place that receives its T.
  };

  // With several ranks, `group_width` may be a multiple of the block width. Otherwise it is at most that.
  ReflectorGroups(Arena& arena, const Distribution& dist, Index bandwidth, Index group_width);

  // Forms T for this rank's groups. `v` is as gather_band() leaves it.
  void form(Queue& queue, const LowerTriangle<T>& v, Vector<T> taus) const;

  // Gives every rank the T of group k, whose reflectors all have in `v`.
  void share(Rank& rank, Index k, Matrix<T> v, Vector<T> taus) const;

  [[nodiscard]] Index size() const { return std::ssize(groups_); }
  const Group& operator[](Index k) const { return groups_[static_cast<std::size_t>(k)]; }

 private:
  [[nodiscard]] bool spans_blocks() const { return square_.columns > dist_.width; }

  Distribution dist_;
  std::vector<Group> groups_;
  Matrix<T> square_;
};

template <class T>
class PanelReflectors {
 public:
  PanelReflectors(Arena& arena, const Distribution& dist, Index group_width, Index slab_width,
                  SplitShape split = {});

  // x = Q x. All ranks call this together; x may be empty.
  void apply(Rank& rank, const LowerTriangle<T>& v, Vector<T> taus, const ReflectorGroups<T>& groups,
             Matrix<T> x) const;

 private:
  ColumnBroadcast<T> broadcast_;
  Matrix<T> first_product_, second_product_;
  GemmEngine<T> products_;
};

}  // namespace eig::impl
