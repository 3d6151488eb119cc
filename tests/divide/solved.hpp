// Solves a tridiagonal matrix on a context, and measures the result.
#pragma once

#include <functional>

#include "blas/gemm.hpp"
#include "divide/slab_builder.hpp"
#include "support/ranks.hpp"

namespace eig::test {

// In (-1, 1).
inline double noise(std::uint64_t seed, Index i) { return 2 * uniform(random_bits(seed, i, 0)) - 1; }

inline Tridiagonal tridiagonal(Index n, const std::function<double(Index)>& diagonal,
                               const std::function<double(Index)>& off_diagonal) {
  Tridiagonal t;
  for (Index i = 0; i < n; ++i) t.diagonal.push_back(diagonal(i));
  for (Index i = 0; i + 1 < n; ++i) t.off_diagonal.push_back(off_diagonal(i));
  return t;
}

// Like the reduction of a dense random matrix: few of its poles deflate.
inline Tridiagonal reduced_random(Index n) {
  const double unit = 1 / std::sqrt(static_cast<double>(n));
  return tridiagonal(
      n, [&](Index i) { return 2 * unit * noise(1, i); },
      [&](Index i) { return unit * (std::sqrt(static_cast<double>(n - 1 - i)) + noise(2, i)); });
}

struct Solved {
  std::vector<std::vector<double>> values;  // By rank.
  HostMatrix<double> z;
  std::vector<Index> blocks = {};  // In each level's band.
};

// Each rank builds its share of the columns as one slab.
template <class T>
Solved solve_on(Context& context, const Tridiagonal& t, Index leaf_size, Index tile) {
  const Index n = std::ssize(t.diagonal);
  const DivideShape shape{n, leaf_size, kEpsilon<T>, true, tile};
  Solved solved{std::vector<std::vector<double>>(static_cast<std::size_t>(context.local_ranks())), {n, n}};
  std::deque<OwnArena> arenas;
  for (int r = 0; r < context.local_ranks(); ++r) arenas.emplace_back(context.device(r));
  context.run([&](Rank& rank) {
    Arena& arena = arenas[static_cast<std::size_t>(rank.index)];
    const Range columns = Range{0, n}.share(rank.index, rank.count);
    MergeTree tree(arena, shape);
    SlabBuilder<T> builder(arena, tree, columns.size());
    const Matrix<T> x = arena.matrix<T>(n, columns.size());
    rank.communicator.barrier();
    host_view(solved.values)[rank.index] = tree.solve(rank, t);
    builder.build(rank.queue, columns, x);
    const HostMatrix<T> slab = get(rank.queue, x);
    for (Index j = 0; j < columns.size(); ++j) {
      for (Index i = 0; i < n; ++i) solved.z(i, columns.begin + j) = slab(i, j);
    }
    if (rank.index != 0) return;
    for (const MergeLevel& level : tree.levels()) solved.blocks.push_back(std::ssize(level.layout.blocks));
  });
  return solved;
}

// The larger, or NaN.
inline double worse(double a, double b) { return a < b || std::isnan(b) ? b : a; }

// max |T z - value z|_2 / |T|_2.
inline double worst_pair(const Tridiagonal& t, const std::vector<double>& values,
                         const HostMatrix<double>& z) {
  const auto d = host_view(t.diagonal), e = host_view(t.off_diagonal), w = host_view(values);
  const double norm = std::max({-values.front(), values.back(), std::numeric_limits<double>::min()});
  double worst = 0;
  for (Index j = 0; j < z.columns; ++j) {
    double square = 0;
    for (Index i = 0; i < z.rows; ++i) {
      const double above = i > 0 ? e[i - 1] * z(i - 1, j) : 0,
                   below = i + 1 < z.rows ? e[i] * z(i + 1, j) : 0;
      square += abs2(((d[i] - w[j]) * z(i, j) + above + below) / norm);
    }
    worst = worse(worst, std::sqrt(square));
  }
  return worst;
}

// max |I - Z^T Z|.
inline double worst_overlap(const HostMatrix<double>& z) {
  HostMatrix<double> gram(z.columns, z.columns);
  Gemm<double>{1, adjoint(z.view()), z.view(), 0, gram.view()}.cpu();
  for (Index j = 0; j < z.columns; ++j) gram(j, j) -= 1;
  double worst = 0;
  for (const double entry : gram.entries) worst = worse(worst, std::abs(entry));
  return worst;
}

}  // namespace eig::test
