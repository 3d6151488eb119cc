// The operations that take columns down the tree. R is float or double; entries are evaluated in double.
#pragma once

#include "blas/gemm.hpp"
#include "divide/deflation.hpp"
#include "divide/secular.hpp"

namespace eig::impl {

// An operation that looks a row up moves this many of its columns at once.
constexpr Index kColumnsPerLookup = 8;

// The tile of a merge's U from the positions (top, left) on.
template <class R>
struct SecularTile {
  Secular secular;
  Index top, left;
  Matrix<R> tile;

  [[nodiscard]] Extent extent() const { return {tile.rows, tile.columns}; }
  EIG_HD void operator()(Index i, Index j) const {
    tile(i, j) = static_cast<R>(secular.entry(top + i, left + j));
  }
};

// diag(U, I) of every merge of a level, stacked and padded with zeros.
template <class R>
struct StackedMerges {
  Secular secular;
  Matrix<R> stack;

  [[nodiscard]] Extent extent() const { return {stack.rows, stack.columns}; }
  EIG_HD void operator()(Index row, Index j) const {
    const Index node = row / stack.columns, i = row - node * stack.columns;
    const Range rows = secular.level.rows(node);
    stack(row, j) =
        greater(i, j) < rows.size() ? static_cast<R>(secular.entry(node, rows.begin + i, rows.begin + j)) : 0;
  }
};

// The columns of the root's diag(U, I) at the given positions.
template <class R>
struct RootColumns {
  Secular secular;
  Vector<Index> positions;
  Matrix<R> x;

  [[nodiscard]] Extent extent() const { return {secular.level.n, positions.size}; }
  EIG_HD void operator()(Index i, Index j) const {
    x(i, j) = static_cast<R>(secular.entry(0, i, positions[j]));
  }
};

// Undoes a level's deflation: sends every coefficient along its route. One thread follows a whole chain of
// rotations. Memory bandwidth bounds it.
template <class R>
struct FollowRoutes {
  Vector<Route> routes;
  Matrix<R> kept, deflated, to;

  [[nodiscard]] Extent extent() const { return {routes.size, ceil_div(to.columns, kColumnsPerLookup)}; }
  EIG_HD void operator()(Index position, Index group) const {
    Route route = routes[position];
    if (route.kind == Route::Kind::partner) return;
    const Matrix<R> from = route.kind == Route::Kind::kept ? kept : deflated;
    const Index left = group * kColumnsPerLookup, count = to.columns - left;

    // Loops of constant length keep this in registers.
    double carried[kColumnsPerLookup];  // NOLINT(*-avoid-c-arrays): device code cannot use std::array.
    for (Index k = 0; k < kColumnsPerLookup; ++k) carried[k] = k < count ? from(route.from, left + k) : 0;
    while (route.partner != Route::kNone) {
      const Route partner = routes[route.partner];
      for (Index k = 0; k < kColumnsPerLookup; ++k) {
        if (k >= count) continue;
        const double other = deflated(partner.from, left + k);
        to(route.to, left + k) = static_cast<R>(route.cosine * carried[k] - route.sine * other);
        carried[k] = route.sine * carried[k] + route.cosine * other;
      }
      route = partner;
    }
    for (Index k = 0; k < kColumnsPerLookup; ++k) {
      if (k < count) to(route.to, left + k) = static_cast<R>(carried[k]);
    }
  }
};

// Copies the n rows from one level's stacked layout to another's. The root's is the natural order.
template <class From, class To>
struct Restack {
  Level from_level;
  Matrix<From> from;
  Level to_level;
  Matrix<To> to;

  [[nodiscard]] Extent extent() const { return {to_level.n, ceil_div(to.columns, kColumnsPerLookup)}; }
  EIG_HD void operator()(Index row, Index group) const {
    const Index source = from_level.stacked(row), target = to_level.stacked(row);
    const Index left = group * kColumnsPerLookup, count = to.columns - left;
    From held[kColumnsPerLookup];  // NOLINT(*-avoid-c-arrays): device code cannot use std::array.
    for (Index k = 0; k < kColumnsPerLookup; ++k) held[k] = k < count ? from(source, left + k) : 0;
    for (Index k = 0; k < kColumnsPerLookup; ++k) {
      if (k < count) to(target, left + k) = convert<To>(held[k]);
    }
  }
};

}  // namespace eig::impl
