// Divide and conquer for a symmetric tridiagonal matrix, T = Z diag(values) Z^T (LAPACK's stedc).
//
// Z is never formed. A node is torn into diag(T1, T2) + v v^T at an off-diagonal entry, so its
// eigenvectors are
//
//     diag(Z1, Z2) R diag(U, I),
//
// where R holds the permutation and the rotations of deflation (deflation.hpp), and U the eigenvectors of the
// K poles that remain (secular.hpp). Both take O(K) numbers, and need only the first and last rows of Z1 and
// Z2. MergeTree goes up the tree and keeps those numbers; SlabBuilder goes down it with any columns of the
// root's matrix, generating the other factors as it multiplies by them.
#pragma once

#include <vector>

#include "device/arena.hpp"
#include "dist/rank.hpp"
#include "divide/deflation.hpp"
#include "divide/far_field.hpp"
#include "divide/leaves.hpp"

namespace eig::impl {

// The merges at one depth.
struct MergeLevel {
  Secular secular;
  // The rest is there only with DivideShape::vectors, and the last two only at a large level.
  Vector<Route> routes;
  Vector<Interval> blocks;
  LevelLayout layout;
};

class MergeTree {
 public:
  MergeTree(Arena& arena, const DivideShape& shape);

  // Returns the most host memory that one rank's tree takes.
  static Index host_bytes(const DivideShape& shape);

  // Returns all eigenvalues, ascending. All ranks call this. Each rounded number is computed by one rank, or
  // by all on the host, so that all hold the same bits.
  std::vector<double> solve(Rank& rank, const Tridiagonal& t);

  // The levels are indexed by depth.
  [[nodiscard]] const std::vector<MergeLevel>& levels() const { return levels_; }

 private:
  template <class T>
  friend class SlabBuilder;

  std::vector<Eigenpair> solve_leaves(Rank& rank, const Tridiagonal& t);
  void keep_factors(Queue& queue, int depth, DeflatedLevel& deflated, const std::vector<double>& poles,
                    std::vector<Index>& layout_rows);

  TreeGeometry geometry_;
  Leaves leaves_;
  std::vector<MergeLevel> levels_;
  std::vector<Index> order_;  // The root's positions, by ascending eigenvalue.
  Vector<double> points_;     // The far field's interpolation points.
};

}  // namespace eig::impl
