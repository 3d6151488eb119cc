// The eigenvalues as the inverse iteration sees them: their clusters, their shifts, and which of them get
// their vectors from the tree instead. All ranks hold the same.
#pragma once

#include <span>
#include <vector>

#include "core/views.hpp"
#include "iteration/limits.hpp"

namespace eig::impl {

class Spectrum {
 public:
  // `values` ascend, and are those of the scaled band. The crowded ones are left to the tree.
  Spectrum(std::vector<double> values, bool is_single);

  const IterationLimits limits;

  [[nodiscard]] double value(Index i) const { return host_view(values_)[i]; }
  [[nodiscard]] double shift(Index i) const { return host_view(shifts_)[i]; }
  [[nodiscard]] Range cluster(Index i) const { return host_view(clusters_)[i]; }
  [[nodiscard]] bool is_iterated(Index i) const { return host_view(is_iterated_)[i] != 0; }
  [[nodiscard]] Index count_iterated(Range range) const;

  // Returns the whole clusters that are iterated and meet `range`.
  [[nodiscard]] std::vector<Range> iterated_clusters(Range range) const;

  // `range` is made of whole clusters.
  void leave_to_tree(Range range);

 private:
  void choose_shifts(Range cluster);
  void leave_crowded_to_tree();

  std::vector<double> values_, shifts_;
  std::vector<Range> clusters_;  // By eigenvalue.
  std::vector<char> is_iterated_;
};

}  // namespace eig::impl
