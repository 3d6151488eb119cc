// Whether a selection cuts through a degenerate level.
#pragma once

#include <algorithm>
#include <span>

#include "core/views.hpp"

namespace eig::impl {

// Returns whether eigenvalues k - 1 and k belong to one level. They do if only rounding parts them. Inexact
// input splits a level further, so they also do if their gap is tiny beside both their size and the spacing
// of their neighbours.
inline bool share_level(std::span<const double> spectrum, Index k, double epsilon, bool is_graded) {
  constexpr double kRoundings = 30, kOfSize = 1e-4, kOfSpacing = 1e-3;
  constexpr Index kNeighbours = 32;
  const auto values = host_view(spectrum);
  if (k <= 0 || k >= values.size) return false;
  const double gap = values[k] - values[k - 1], size = std::max(-values[k - 1], values[k]);
  // The small eigenvalues of a graded matrix have errors of their own size.
  const double norm = is_graded ? size : std::max(-spectrum.front(), spectrum.back());
  const Index first = greater(k - kNeighbours, 0), last = lesser(k + kNeighbours, values.size) - 1;
  const double spacing = (values[last] - values[first]) / static_cast<double>(last - first);
  return gap <= std::max(kRoundings * epsilon * norm, std::min(kOfSize * size, kOfSpacing * spacing));
}

inline bool splits_level(std::span<const double> spectrum, Range selected, double epsilon, bool is_graded) {
  return !selected.empty() && (share_level(spectrum, selected.begin, epsilon, is_graded) ||
                               share_level(spectrum, selected.end, epsilon, is_graded));
}

}  // namespace eig::impl
