#include "generalized/condition.hpp"

#include <algorithm>

#include "blas/triangular.hpp"
#include "core/random.hpp"

namespace eig::impl {

namespace {
constexpr Index kVectors = 4;
constexpr int kSteps = 4;
constexpr std::uint64_t kSeed = 0x4b;
}  // namespace

template <class T>
ConditionEstimator<T>::ConditionEstimator(Arena& arena, const Distribution& dist)
    : x_(arena.vector<T>(kVectors * dist.n).as_matrix(kVectors, dist.n, kVectors)),
      y_(arena.vector<T>(kVectors * dist.n).as_matrix(kVectors, dist.n, kVectors)),
      inner_(arena.matrix<T>(kVectors, dist.columns(0).size())) {}

template <class T>
double ConditionEstimator<T>::estimate(Rank& rank, const LowerTriangle<T>& l,
                                       const std::vector<double>& diagonal) const {
  std::vector<double> weights(diagonal.size());
  std::ranges::transform(diagonal, weights.begin(), [](double entry) { return std::sqrt(entry); });
  const double of_inverse = largest_eigenvalue(rank, weights, [&] { solve(rank, l); });
  for (double& weight : weights) weight = 1 / weight;
  // With a unit diagonal, neither norm is under 1.
  return std::max(of_inverse, 1.0) *
         std::max(largest_eigenvalue(rank, weights, [&] { multiply(rank, l); }), 1.0);
}

// Estimates the largest eigenvalue of W M W, where W = diag(weights) and `multiply` multiplies x_ by M.
template <class T>
double ConditionEstimator<T>::largest_eigenvalue(Rank& rank, const std::vector<double>& weights,
                                                 const std::function<void()>& multiply) const {
  const Index size = x_.storage().size;
  std::vector<T> entries;
  entries.reserve(static_cast<std::size_t>(size));
  for (Index k = 0; k < size; ++k) entries.push_back(convert<T>(gaussian(random_bits(kSeed, k, 0))));
  // Multiplies the vectors by factor W, and returns their length afterwards.
  const auto weigh = [&](double factor) {
    double squares = 0;
    for (Index k = 0; k < size; ++k) {
      const Wide<T> entry =
          convert<Wide<T>>(host_view(entries)[k]) * (factor * host_view(weights)[k / kVectors]);
      host_view(entries)[k] = convert<T>(entry);
      squares += abs2(entry);
    }
    return std::sqrt(squares);
  };

  double length = weigh(1);
  for (int step = 0; step < kSteps && std::isfinite(length); ++step) {
    weigh(1 / length);
    rank.queue.upload(entries, x_.storage());
    multiply();
    entries = rank.queue.download(x_.storage());
    length = weigh(1);
    rank.progress(1);
  }
  return std::isnan(length) ? INFINITY : length;
}

// x = x L L^H. Each block column gives its own entries of x L, and needs no others.
template <class T>
void ConditionEstimator<T>::multiply(Rank& rank, const LowerTriangle<T>& l) const {
  Queue& queue = rank.queue;
  copy(queue, x_, y_);
  fill(queue, x_, T{});
  l.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
    const Range below{columns.begin, x_.columns};
    const Matrix<T> inner = inner_.column_range({0, columns.size()});
    gemm(queue, 1, y_.column_range(below), block, 0, inner);
    gemm(queue, 1, inner, adjoint(block), 1, x_.column_range(below));
  });
  rank.communicator.all_reduce(queue, x_.storage());
}

// x = x L^-H L^-1. The holder of each block column in turn does its part, and passes on what has changed.
template <class T>
void ConditionEstimator<T>::solve(Rank& rank, const LowerTriangle<T>& l) const {
  Queue& queue = rank.queue;
  const Distribution& dist = l.distribution();
  const auto step = [&](Index k, Order order) {
    const Range columns = dist.columns(k), below{columns.end, dist.n};
    const Matrix<T> x1 = x_.column_range(columns), x2 = x_.column_range(below);
    const bool forward = order == Order::ascending;
    if (dist.holds(k)) {
      const Hold held = l.hold(k, Access::read, order);
      const Matrix<T> l11 = l.block(k).top_left(x1.columns, x1.columns),
                      l21 = l.block(k).rows_from(x1.columns);
      if (!forward) gemm(queue, -1, x2, l21, 1, x1);
      solve_right(queue, x1, {l11, forward});
      if (forward) gemm(queue, -1, x1, adjoint(l21), 1, x2);
    }
    const Matrix<T> changed = x_.column_range({columns.begin, forward ? dist.n : columns.end});
    rank.communicator.broadcast(queue, changed.storage(), dist.holder(k));
    rank.progress(1);
  };
  for (Index k = 0; k < dist.blocks(); ++k) step(k, Order::ascending);
  for (Index k = dist.blocks() - 1; k >= 0; --k) step(k, Order::descending);
}

EIG_INSTANTIATE_CLASS(ConditionEstimator)

}  // namespace eig::impl
