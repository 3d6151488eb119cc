// Deflation, on the host: what of diag(d) + z z^T is diagonal already, or after a rotation (LAPACK's laed2).
//
// Pole j has the scale s[j] = max(|d[j]|, z[j]^2), and entry (j, k) is negligible beside sqrt(s[j] s[k]). One
// tolerance for a whole merge would drop the entries that determine its small eigenvalues.
#pragma once

#include <vector>

#include "divide/shape.hpp"

namespace eig::impl {

// T lies on the host, and is identical on all ranks. The first n - 1 entries of off_diagonal are read.
struct Tridiagonal {
  std::vector<double> diagonal, off_diagonal;
};

// Tearing T at its off-diagonal entry b = above below subtracts v v^T, with v = (above, below), from two
// rows.
struct Tear {
  double above = 0, below = 0;
};

// Returns the tear between `row` and the next. It is zero where b is negligible beside its two neighbours,
// which splits T there. Otherwise v is lopsided enough that the smaller neighbour is not swamped.
Tear tear_at(const Tridiagonal& t, Index row);

// What a merge needs of a child's eigenpair: the vector's first and last entry stand for the vector.
struct Eigenpair {
  double value, first, last;
  Index position;
};

// How the coefficient y of one of a merge's basis vectors passes to its children's eigenvectors. Without a
// partner, row `to` gets y. With one, whose coefficient is a, row `to` gets cosine y - sine a, and
// sine y + cosine a goes on by the partner's route.
struct Route {
  enum class Kind { kept, deflated, partner };
  static constexpr Index kNone = -1;

  Kind kind = Kind::kept;
  // Rows in the layouts of this level and of the next. deflate() puts positions there.
  Index from = 0, to = 0;
  Index partner = kNone;  // The partner's position.
  double cosine = 1, sine = 0;
};

// All merges of a level. In each the kept poles take the first positions and ascend strictly. They are
// scaled to order 1, each merge by itself: the values by 4^-exponent, and z by 2^-exponent.
struct DeflatedLevel {
  // These are indexed by node.
  std::vector<Index> kept;
  std::vector<int> exponents;
  // These are indexed by position.
  std::vector<Eigenpair> pairs;
  std::vector<double> z;
  std::vector<Route> routes;
};

// `children` ascend within each node of the next level. Every entry that is dropped is at most `tolerance`
// times its scale.
// `out` is only overwritten, so that one can serve all levels.
void deflate(Level level, const std::vector<Eigenpair>& children, const Tridiagonal& t, double tolerance,
             DeflatedLevel& out);

// Gives each node's pairs, ascending and no longer scaled, once the kept poles have been replaced by the
// roots. It overwrites deflated.pairs.
void sort_pairs(Level level, DeflatedLevel& deflated, std::vector<Eigenpair>& sorted);

}  // namespace eig::impl
