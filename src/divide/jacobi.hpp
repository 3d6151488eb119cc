// The work of SolveLeaves for one leaf, for both backends.
//
// It is Jacobi's method. Unlike the QL iteration, that finds the small eigenvalues of a graded matrix, and
// the small entries of their vectors, to relative accuracy wherever its large entries lie (Demmel and
// Veselic).
//
// `Lanes` are the threads that share a leaf: lane index() of count() takes every count()-th item, and any()
// is a barrier that tells all lanes whether one of them passed true.
#pragma once

#include "divide/leaves.hpp"

namespace eig::impl {

// A JacobiLeaf lies in a GPU's shared memory, and so has no constructor.
class JacobiLeaf {
 public:
  template <class Lanes>
  EIG_HD void solve(const Leaves& leaves, Index node) {
    const Range rows = leaves.level.rows(node);
    // An odd order is padded with a row of zeros, which no rotation touches.
    const int size = static_cast<int>(rows.size()), order = size + size % 2;
    for (int k = Lanes::index(); k < order * order; k += Lanes::count()) {
      const int i = k % order, j = k / order, distance = i < j ? j - i : i - j;
      const bool is_entry = i < size && j < size && distance <= 1;
      a_[i][j] = is_entry ? leaves.tridiagonal(rows.begin + lesser(i, j), distance) : 0;
      vectors_[i][j] = i == j ? 1 : 0;
    }
    Lanes::any(true);

    bool rotated = true;
    for (int sweep = 0; rotated && sweep < kMostSweeps; ++sweep) {
      rotated = false;
      for (int round = 0; round < order - 1; ++round) rotated = rotate_pairs<Lanes>(order, round) || rotated;
    }

    const Matrix<double> pairs = leaves.pairs.row_range(rows);
    for (int j = Lanes::index(); j < size; j += Lanes::count()) {
      int place = 0;
      for (int k = 0; k < size; ++k) place += a_[k][k] < a_[j][j] || (a_[k][k] == a_[j][j] && k < j) ? 1 : 0;
      pairs(place, 0) = rotated ? NAN : a_[j][j];
      pairs(place, 1) = vectors_[j][0];
      pairs(place, 2) = vectors_[j][size - 1];
      for (int i = 0; i < size; ++i) leaves.vectors(node * leaves.level.stride() + i, place) = vectors_[j][i];
    }
  }

 private:
  static constexpr int kMostSweeps = 60;

  // The rotation of rows p and q that clears entry (p, q).
  struct Rotation {
    int p, q;
    double tangent, sine, half_tangent;

    // Applies the rotation as a correction, which rounds less than a product with the cosine.
    EIG_HD void apply(double& x, double& y) const {
      const double before = x;
      x -= sine * (y + half_tangent * x);
      y += sine * (before - half_tangent * y);
    }
  };

  // An entry is negligible beside its own two diagonal entries, not beside the norm.
  [[nodiscard]] EIG_HD Rotation rotation_of(int p, int q) const {
    if (std::fabs(a_[p][q]) <=
        kEpsilon<double> * std::sqrt(std::fabs(a_[p][p])) * std::sqrt(std::fabs(a_[q][q]))) {
      return {p, q, 0, 0, 0};
    }
    const double half_gap = (a_[q][q] - a_[p][p]) / 2;
    const double tangent = a_[p][q] / (half_gap + std::copysign(std::hypot(half_gap, a_[p][q]), half_gap));
    const double secant = std::sqrt(1 + tangent * tangent);
    return {p, q, tangent, tangent / secant, tangent / (1 + secant)};
  }

  // The rounds of a sweep pair the rows as in a round-robin tournament. Returns whether any pair was rotated.
  template <class Lanes>
  EIG_HD bool rotate_pairs(int order, int round) {
    const int pairs = order / 2, last = order - 1;
    bool needed = false;
    for (int k = Lanes::index(); k < pairs; k += Lanes::count()) {
      rotations_[k] = rotation_of((round + k) % last, k == 0 ? last : (round + last - k) % last);
      needed = needed || rotations_[k].tangent != 0;
    }
    if (!Lanes::any(needed)) return false;

    for (int item = Lanes::index(); item < kPairs * pairs; item += Lanes::count()) {
      const int k = item / kPairs, l = item % kPairs;
      if (l >= pairs) continue;
      const Rotation left = rotations_[k];
      for (int i = l; i < order; i += pairs) left.apply(vectors_[left.p][i], vectors_[left.q][i]);
      if (l < k) rotate_block(left, rotations_[l]);
      if (l == k && left.tangent != 0) {
        const double moved = left.tangent * a_[left.p][left.q];
        a_[left.p][left.p] -= moved;
        a_[left.q][left.q] += moved;
        a_[left.p][left.q] = a_[left.q][left.p] = 0;
      }
    }
    return Lanes::any(true);
  }

  // Rotates the 2 x 2 block where two pairs cross, and its mirror image.
  EIG_HD void rotate_block(const Rotation& left, const Rotation& right) {
    double pp = a_[left.p][right.p], pq = a_[left.p][right.q];
    double qp = a_[left.q][right.p], qq = a_[left.q][right.q];
    left.apply(pp, qp);
    left.apply(pq, qq);
    right.apply(pp, pq);
    right.apply(qp, qq);
    a_[left.p][right.p] = a_[right.p][left.p] = pp;
    a_[left.p][right.q] = a_[right.q][left.p] = pq;
    a_[left.q][right.p] = a_[right.p][left.q] = qp;
    a_[left.q][right.q] = a_[right.q][left.q] = qq;
  }

  static constexpr int kPairs = kLargestLeaf / 2;
  // NOLINTBEGIN(*-avoid-c-arrays): device code cannot use std::array.
  double a_[kLargestLeaf][kLargestLeaf + 1];
  double vectors_[kLargestLeaf][kLargestLeaf + 1];  // Each row is an eigenvector.
  Rotation rotations_[kPairs];
  // NOLINTEND(*-avoid-c-arrays)
};

}  // namespace eig::impl
