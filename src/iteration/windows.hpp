// Which vectors must be projected against which.
//
// Unit vectors with the Rayleigh quotients a and b and the residuals r and s overlap by at most
// (r + s) / |a - b|. A vector's window reaches back to the first vector for which that bound is too large.
// Two vectors from the tree need no projection, and neither do two of one cluster.
#pragma once

#include "iteration/operations.hpp"
#include "iteration/spectrum.hpp"

namespace eig::impl {

// The measurements of eigenvectors first, first + 1, ..., from all slabs and ranks so far.
struct Measurements {
  Index first = 0;
  std::vector<Measured> list;

  [[nodiscard]] Index end() const { return first + std::ssize(list); }
  const Measured& operator[](Index i) const { return host_view(list)[i - first]; }
};

// Returns where the window of each of `own` starts. An empty window starts at the vector itself.
std::vector<Index> choose_windows(const Spectrum& spectrum, const Measurements& measured, Range own);

// Throws check_failed unless projections over these windows leave every overlap with an earlier vector within
// the limit.
void prove_orthogonal(const Spectrum& spectrum, const Measurements& measured, Range own,
                      const std::vector<Index>& starts);

}  // namespace eig::impl
