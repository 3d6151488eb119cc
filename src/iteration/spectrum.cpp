#include "iteration/spectrum.hpp"

#include <algorithm>

namespace eig::impl {

namespace {

// A window that takes in this share of all vectors costs about half as much as the bulge reflectors.
constexpr double kWidestWindow = 0.25;
// A window of up to so many vectors is never too wide.
constexpr Index kCheapWindow = 64;

// Calls visit(run) for the longest runs in `range` whose neighbours are at most `gap` apart.
template <class Visit>
void for_each_run(const std::vector<double>& values, Range range, double gap, Visit visit) {
  const auto at = host_view(values);
  for (Index begin = range.begin, end = begin; begin < range.end; begin = end) {
    for (++end; end < range.end && at[end] - at[end - 1] <= gap;) ++end;
    visit(Range{begin, end});
  }
}

double norm_of(const std::vector<double>& values) { return std::max(-values.front(), values.back()); }

}  // namespace

Spectrum::Spectrum(std::vector<double> values, bool is_single)
    : limits(std::ssize(values), norm_of(values), is_single),
      values_(std::move(values)),
      shifts_(values_),
      clusters_(values_.size()),
      is_iterated_(values_.size(), norm_of(values_) > 0 ? 1 : 0) {
  for_each_run(values_, {0, std::ssize(values_)}, limits.cluster, [&](Range cluster) {
    std::fill(clusters_.begin() + cluster.begin, clusters_.begin() + cluster.end, cluster);
    cluster.size() > IterationLimits::kLargestCluster ? leave_to_tree(cluster) : choose_shifts(cluster);
  });
  leave_crowded_to_tree();
}

// Eigenvalues that rounding cannot tell apart share a shift to one side, which favours none of them.
void Spectrum::choose_shifts(Range cluster) {
  for_each_run(values_, cluster, limits.noise, [&](Range group) {
    if (group.size() == 1) return;
    const double top = value(group.end - 1), aside = top + 2 * (top - value(group.begin)) + limits.noise / 3;
    std::fill(shifts_.begin() + group.begin, shifts_.begin() + group.end, aside);
  });
}

// This only saves time: the windows that are used come from measured residuals. A vector's residual goes with
// the size of the band's entries, which a few large eigenvalues hardly change.
void Spectrum::leave_crowded_to_tree() {
  const Index n = std::ssize(values_);
  double squares = 0;
  for (const double x : values_) squares += x * x;
  const double typical = std::min(2 * std::sqrt(squares / static_cast<double>(n)) / norm_of(values_), 1.0);
  const double reach = typical * limits.residual / limits.overlap;
  const Index widest = greater(static_cast<Index>(kWidestWindow * static_cast<double>(n)), kCheapWindow);
  for (Index i = 0; i < n; ++i) {
    const bool is_crowded = (i >= widest && value(i) - value(i - widest) < reach) ||
                            (i + widest < n && value(i + widest) - value(i) < reach);
    if (is_crowded && is_iterated(i)) leave_to_tree(cluster(i));
  }
}

Index Spectrum::count_iterated(Range range) const {
  return std::count(is_iterated_.begin() + range.begin, is_iterated_.begin() + range.end, 1);
}

std::vector<Range> Spectrum::iterated_clusters(Range range) const {
  std::vector<Range> found;
  for (Index i = range.begin; i < range.end; i = cluster(i).end) {
    if (is_iterated(i)) found.push_back(cluster(i));
  }
  return found;
}

void Spectrum::leave_to_tree(Range range) {
  std::fill(is_iterated_.begin() + range.begin, is_iterated_.begin() + range.end, 0);
}

}  // namespace eig::impl
