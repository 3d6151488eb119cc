// The eigenpairs of diag(d) + z z^T, for strictly ascending poles d and no zero in z, for all merges of a
// level at once.
//
// The eigenvalues are the roots of f(x) = 1 + sum z[i]^2 / (d[i] - x), one above each pole. A root is kept as
// its nearest pole, the origin, and an offset from that, so that its distance from every pole is known to
// full relative accuracy. Gu and Eisenstat's weights are the z for which the computed roots are exact, so
//
//     U(i, j) = weight[i] scale[j] / ((d[i] - origin[j]) - offset[j])
//
// is orthogonal however close the roots are.
#pragma once

#include "device/queue.hpp"
#include "divide/leaves.hpp"

namespace eig::impl {

struct Secular {
  // The first and last rows of the merge's basis come in, and those of its eigenvectors go out. What is
  // uploaded, summed over ranks or downloaded together is adjacent.
  enum Field {
    kPole,
    kZ,
    kFirstIn,
    kLastIn,
    kOrigin,
    kOffset,
    kScale,
    kFirstOut,
    kLastOut,
    kWeight,
    kFields
  };

  Level level;
  Vector<Index> kept;      // The number of kept poles of each node.
  Vector<double> numbers;  // Each field has n numbers, indexed by position.
  int owner = kAnyRank;

  [[nodiscard]] EIG_HD double& at(Field field, Index position) const {
    return numbers[field * level.n + position];
  }
  [[nodiscard]] Vector<double> fields(Field first, Field last) const {
    return numbers.slice({first * level.n, (last + 1) * level.n});
  }
  [[nodiscard]] EIG_HD Range kept_positions(Index node) const {
    return Range{0, kept[node]}.shifted(level.rows(node).begin);
  }
  // Returns d[i] - root[j].
  [[nodiscard]] EIG_HD double distance(Index i, Index j) const {
    return (at(kPole, i) - at(kOrigin, j)) - at(kOffset, j);
  }
  // Returns U(i, j), for kept positions of one node.
  [[nodiscard]] EIG_HD double entry(Index i, Index j) const {
    return at(kWeight, i) * at(kScale, j) / distance(i, j);
  }
  // Returns entry (i, j) of diag(U, I), for any positions of one node.
  [[nodiscard]] EIG_HD double entry(Index node, Index i, Index j) const {
    if (greater(i, j) < kept_positions(node).end) return entry(i, j);
    return i == j ? 1 : 0;
  }
};

// Each step needs all results of the one before.
enum class SecularStep {
  roots,    // It writes kOrigin and kOffset. The offset is NaN if the iteration fails.
  weights,  // It writes kWeight.
  vectors,  // It writes kScale, kFirstOut and kLastOut.
};

// Writes a step's results at the kept positions that `turn` takes, and zeros at all others.
struct SolveSecular {
  Secular secular;
  SecularStep step;
  RoundRobin turn;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
