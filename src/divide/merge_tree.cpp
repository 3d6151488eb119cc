#include "divide/merge_tree.hpp"

#include <algorithm>

#include "device/entrywise.hpp"

namespace eig::impl {

namespace {

// Deflation drops entries up to this many roundings of their scale.
constexpr double kDeflation = 4;

double largest_entry(const Tridiagonal& t, Index n) {
  expect(std::ssize(t.diagonal) == n && std::ssize(t.off_diagonal) >= n - 1, "T has the size of its tree");
  double largest = 0;
  for (Index i = 0; i < n; ++i) {
    const double d = host_view(t.diagonal)[i], e = i + 1 < n ? host_view(t.off_diagonal)[i] : 0;
    if (!std::isfinite(d) || !std::isfinite(e)) {
      fail(ErrorCode::no_convergence, "row ", i, " of the tridiagonal matrix is not finite");
    }
    largest = std::max({largest, std::abs(d), std::abs(e)});
  }
  return largest;
}

// Returns t 2^exponent, with n entries in both vectors.
Tridiagonal scaled(Tridiagonal t, int exponent) {
  t.off_diagonal.resize(t.diagonal.size());
  t.off_diagonal.back() = 0;
  for (double& entry : t.diagonal) entry = std::scalbn(entry, exponent);
  for (double& entry : t.off_diagonal) entry = std::scalbn(entry, exponent);
  return t;
}

std::vector<Index> stacked_rows(Level level) {
  std::vector<Index> rows;
  rows.reserve(static_cast<std::size_t>(level.n));
  for (Index node = 0; node < level.nodes(); ++node) {
    for (Index k = 0; k < level.rows(node).size(); ++k) rows.push_back(node * level.stride() + k);
  }
  return rows;
}

// Solves the level's secular equations, and puts their eigenpairs in the place of the kept poles. A rank
// leaves zeros at the positions of other ranks, so the sums over ranks are exact. `numbers` is workspace.
void solve_merges(Rank& rank, const Secular& secular, DeflatedLevel& deflated, std::vector<double>& numbers) {
  const Level level = secular.level;
  const Vector<Eigenpair> pairs = host_view(deflated.pairs);
  numbers.resize(static_cast<std::size_t>(Secular::kOrigin * level.n));
  const Secular input{level, {}, host_view(numbers)};
  for (Index p = 0; p < level.n; ++p) {
    input.at(Secular::kPole, p) = pairs[p].value;
    input.at(Secular::kZ, p) = host_view(deflated.z)[p];
    input.at(Secular::kFirstIn, p) = pairs[p].first;
    input.at(Secular::kLastIn, p) = pairs[p].last;
  }
  rank.queue.upload(numbers, secular.fields(Secular::kPole, Secular::kLastIn));
  rank.queue.upload(deflated.kept, secular.kept);

  const auto run = [&](SecularStep step, Secular::Field first, Secular::Field last) {
    rank.queue.run<SolveSecular>(secular, step, RoundRobin{rank.index, rank.count});
    rank.communicator.all_reduce(rank.queue, secular.fields(first, last));
  };
  run(SecularStep::roots, Secular::kOrigin, Secular::kOffset);
  run(SecularStep::weights, Secular::kWeight, Secular::kWeight);
  run(SecularStep::vectors, Secular::kScale, Secular::kLastOut);

  rank.queue.download(secular.fields(Secular::kOrigin, Secular::kLastOut), numbers);
  const auto result = [&](Secular::Field field, Index p) {
    return host_view(numbers)[(field - Secular::kOrigin) * level.n + p];
  };
  for (Index node = 0; node < level.nodes(); ++node) {
    const Range rows = level.rows(node);
    for (Index p = rows.begin; p < rows.begin + host_view(deflated.kept)[node]; ++p) {
      pairs[p] = {result(Secular::kOrigin, p) + result(Secular::kOffset, p), result(Secular::kFirstOut, p),
                  result(Secular::kLastOut, p), p};
      if (!std::isfinite(pairs[p].value + pairs[p].first + pairs[p].last)) {
        fail(ErrorCode::no_convergence, "the secular equation of rows ", rows.begin, " to ", rows.end - 1,
             " of the tridiagonal matrix did not converge");
      }
    }
  }
}

}  // namespace

MergeTree::MergeTree(Arena& arena, const DivideShape& shape) : geometry_(shape) {
  const Index n = shape.n;
  const auto dense = [&](Index rows, Index columns) {
    return arena.vector<double>(rows * columns).as_matrix(rows, columns, rows);
  };
  const Level bottom = geometry_.level(geometry_.leaf_depth);
  leaves_ = {bottom, dense(n, 2), dense(n, 3), dense(bottom.stacked_rows(), bottom.stride())};
  leaves_.owner = leaves_.pairs.owner;

  Vector<double> numbers;
  for (int depth = 0; depth < geometry_.leaf_depth; ++depth) {
    // Without vectors, nothing of a level is needed once the next has been solved.
    if (shape.vectors || depth == 0) numbers = arena.vector<double>(Secular::kFields * n);
    const Level level = geometry_.level(depth);
    MergeLevel& merges = levels_.emplace_back();
    merges.secular = {level, arena.vector<Index>(level.nodes()), numbers, numbers.owner};
    if (!shape.vectors) continue;
    merges.routes = arena.vector<Route>(n);
    if (geometry_.is_large(depth) && geometry_.block_rows(depth) > 0) {
      merges.blocks = arena.vector<Interval>(geometry_.layout_rows(depth) / geometry_.block_rows(depth));
    }
  }
  if (!shape.vectors) return;
  points_ = arena.vector<double>(geometry_.points);
}

Index MergeTree::host_bytes(const DivideShape& shape) {
  // Each row takes four pairs, three routes, and at most 24 other numbers.
  Index bytes = shape.n * (4 * kBytes<Eigenpair> + 3 * kBytes<Route> + 24 * kBytes<double>);
  // Vectors that grow may hold twice their size. A block is never shorter than half the points.
  const TreeGeometry geometry(shape);
  for (int depth = 0; depth < geometry.leaf_depth; ++depth) {
    bytes += 2 * kBytes<MergeLevel>;
    if (!shape.vectors || !geometry.is_large(depth)) continue;
    bytes += 2 * geometry.level(depth).nodes() * kBytes<LevelLayout::Merge> +
             2 * ceil_div(2 * shape.n, geometry.points) * kBytes<Interval>;
  }
  return bytes;
}

std::vector<double> MergeTree::solve(Rank& rank, const Tridiagonal& t) {
  const DivideShape& shape = geometry_.shape;
  const double largest = largest_entry(t, shape.n);
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  const Tridiagonal unit = scaled(t, -exponent);

  std::vector<Eigenpair> pairs = solve_leaves(rank, unit);
  std::vector<Index> layout_rows = stacked_rows(leaves_.level);
  std::vector<double> poles(pairs.size()), numbers;
  DeflatedLevel deflated;
  for (int depth = geometry_.leaf_depth - 1; depth >= 0; --depth) {
    const Secular& secular = host_view(levels_)[depth].secular;
    deflate(secular.level, pairs, unit, kDeflation * shape.epsilon, deflated);
    std::transform(deflated.pairs.begin(), deflated.pairs.end(), poles.begin(),
                   [](const Eigenpair& pair) { return pair.value; });
    solve_merges(rank, secular, deflated, numbers);
    if (shape.vectors) keep_factors(rank.queue, depth, deflated, poles, layout_rows);
    sort_pairs(secular.level, deflated, pairs);
  }

  std::vector<double> values(pairs.size());
  order_.resize(pairs.size());
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    values[k] = std::scalbn(pairs[k].value, exponent);
    order_[k] = pairs[k].position;
  }
  if (shape.vectors) rank.queue.upload(chebyshev_points(geometry_.points), points_);
  return values;
}

std::vector<Eigenpair> MergeTree::solve_leaves(Rank& rank, const Tridiagonal& t) {
  const Level level = leaves_.level;
  std::vector<double> torn = t.diagonal;
  for (Index leaf = 0; leaf < level.nodes(); ++leaf) {
    const Range rows = level.rows(leaf);
    if (rows.empty() || rows.end == level.n) continue;
    const Tear tear = tear_at(t, rows.end - 1);
    host_view(torn)[rows.end - 1] -= abs2(tear.above);
    host_view(torn)[rows.end] -= abs2(tear.below);
  }
  rank.queue.upload(torn, leaves_.tridiagonal.column(0));
  rank.queue.upload(t.off_diagonal, leaves_.tridiagonal.column(1));
  fill(rank.queue, leaves_.pairs, 0);
  fill(rank.queue, leaves_.vectors, 0);
  rank.queue.run<SolveLeaves>(leaves_, RoundRobin{rank.index, rank.count});
  rank.communicator.all_reduce(rank.queue, leaves_.pairs.storage());
  if (geometry_.shape.vectors) rank.communicator.all_reduce(rank.queue, leaves_.vectors.storage());

  std::vector<double> numbers = rank.queue.download(leaves_.pairs.storage());
  const Matrix<double> solved = host_view(numbers).as_matrix(level.n, 3, level.n);
  std::vector<Eigenpair> pairs(torn.size());
  for (Index p = 0; p < level.n; ++p) {
    if (!std::isfinite(solved(p, 0))) {
      fail(ErrorCode::no_convergence, "Jacobi's method at row ", p,
           " of the tridiagonal matrix did not converge");
    }
    host_view(pairs)[p] = {solved(p, 0), solved(p, 1), solved(p, 2), p};
  }
  return pairs;
}

// `layout_rows` has the row of each of the children's positions, and gets those of this level's.
void MergeTree::keep_factors(Queue& queue, int depth, DeflatedLevel& deflated,
                             const std::vector<double>& poles, std::vector<Index>& layout_rows) {
  MergeLevel& merges = host_view(levels_)[depth];
  for (Route& route : deflated.routes) route.to = host_view(layout_rows)[route.to];
  if (geometry_.is_large(depth)) {
    merges.layout = lay_out(geometry_, depth, deflated, poles, layout_rows);
    queue.upload(merges.layout.blocks, merges.blocks);
  } else {
    layout_rows = stacked_rows(geometry_.level(depth));
  }
  for (Route& route : deflated.routes) route.from = host_view(layout_rows)[route.from];
  queue.upload(deflated.routes, merges.routes);
}

}  // namespace eig::impl
