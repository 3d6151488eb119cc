// Applying the reflectors of the dense reduction to a slab (LAPACK's ormtr and unmtr).
#pragma once

#include "backend/split_product.hpp"
#include "backtransform/column_relay.hpp"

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

// Reflectors are merged into groups I - V T V^H, so that the work is two large products a group.
template <class T>
class PanelReflectors {
 public:
  // No group is wider than `group_width` or crosses a block column.
  PanelReflectors(Arena& arena, const Layout& layout, Index bandwidth, Index group_width, Index slab_width,
                  SplitShape split = {});

  // Forms T for this rank's groups. `v` is as gather_band() leaves it.
  void prepare(Queue& queue, const BlockColumns<T>& v, Vector<T> taus) const;

  // x = Q x. All ranks call this together; x may be empty.
  void apply(Rank& rank, const BlockColumns<T>& v, Matrix<T> x) const;

 private:
  struct Group {
    Index block, first_row;
    Range columns;
    Matrix<T> t;  // Where another rank holds the group, the place that receives it.
  };

  [[nodiscard]] const Group& group_at(Index k) const { return groups_[static_cast<std::size_t>(k)]; }

  std::vector<Group> groups_;
  ColumnRelay<T> relay_;
  Matrix<T> square_, first_product_, second_product_;
  LargeProducts<T> products_;
};

}  // namespace eig::impl
