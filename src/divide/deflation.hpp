// Deflation, on the host: what of diag(d) + z z^T is diagonal already, or after a rotation (LAPACK's laed2).
#pragma once

#include <vector>

#include "divide/shape.hpp"

namespace eig::impl {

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
  Index partner = kNone;  // A position.
  double cosine = 1, sine = 0;
};

// All merges of a level. In each the kept poles take the first positions and ascend strictly.
struct DeflatedLevel {
  std::vector<Index> kept;  // By node.
  // By position.
  std::vector<Eigenpair> pairs;
  std::vector<double> z;
  std::vector<Route> routes;
};

// `children` ascend within each node of the next level. Every entry that is dropped is at most `tolerance`.
// `out` is only overwritten, so that one can serve all levels.
void deflate(Level level, const std::vector<Eigenpair>& children, const std::vector<double>& off_diagonal,
             double tolerance, DeflatedLevel& out);

// Once the kept poles have been replaced by the roots: each node's pairs, ascending. Spoils deflated.pairs.
void sort_pairs(Level level, DeflatedLevel& deflated, std::vector<Eigenpair>& sorted);

}  // namespace eig::impl
