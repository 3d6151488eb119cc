#include "iteration/windows.hpp"

#include <algorithm>
#include <utility>

namespace eig::impl {

namespace {

// For each of `own`, returns the first vector of another cluster whose overlap with it may pass `limit`, or
// else the vector itself. The bound passes it where limit a + r > limit b - s, so running maxima of the left
// side find that vector by bisection.
std::vector<Index> first_beyond(const Spectrum& spectrum, const Measurements& measured, Range own,
                                double limit) {
  std::vector<double> of_all{-INFINITY}, of_iterated{-INFINITY};
  for (Index i = measured.first; i < own.end; ++i) {
    const double side = limit * measured[i].value + measured[i].residual;
    of_all.push_back(std::max(of_all.back(), side));
    of_iterated.push_back(spectrum.is_iterated(i) ? std::max(of_iterated.back(), side) : of_iterated.back());
  }
  std::vector<Index> found;
  for (Index j = own.begin; j < own.end; ++j) {
    const std::vector<double>& maxima = spectrum.is_iterated(j) ? of_all : of_iterated;
    const double side = limit * measured[j].value - measured[j].residual;
    // It is usually near, so the search starts at j, and goes back by steps that double.
    auto low = maxima.begin() + (j - measured.first), high = low + 1;
    for (Index step = 1; low > maxima.begin() && side < *low; step *= 2)
      high = std::exchange(low, low - lesser(step, low - maxima.begin()));
    const auto beyond = std::upper_bound(low, high, side);
    const Index i = measured.first + (beyond - maxima.begin()) - 1;
    found.push_back(i < spectrum.cluster(j).begin ? i : j);
  }
  return found;
}

}  // namespace

std::vector<Index> choose_windows(const Spectrum& spectrum, const Measurements& measured, Range own) {
  return first_beyond(spectrum, measured, own, spectrum.limits.overlap);
}

// One projection leaves about the square of an overlap, so the bound must be within the limit's root even
// inside a window.
void prove_orthogonal(const Spectrum& spectrum, const Measurements& measured, Range own,
                      const std::vector<Index>& starts) {
  const double limit = spectrum.limits.proof;
  const std::vector<Index> outside = first_beyond(spectrum, measured, own, limit);
  const std::vector<Index> inside = first_beyond(spectrum, measured, own, std::sqrt(limit));
  for (std::size_t k = 0; k < starts.size(); ++k) {
    const Index j = own.begin + static_cast<Index>(k);
    if (std::isfinite(measured[j].residual) && starts[k] <= outside[k] && inside[k] == j) continue;
    fail(ErrorCode::check_failed,
         "the certificate failed: the residuals do not bound the overlap of eigenvectors ",
         starts[k] > outside[k] ? outside[k] : inside[k], " and ", j, " by ", limit);
  }
}

}  // namespace eig::impl
