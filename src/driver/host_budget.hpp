// What a call takes on the host whatever its plan. Each function has the crew divide the host's budget for
// that, or refuse.
#pragma once

#include "divide/merge_tree.hpp"
#include "driver/check_copies.hpp"
#include "driver/collective.hpp"
#include "driver/crew.hpp"
#include "driver/selection.hpp"

namespace eig::impl {

// What a rank keeps beside the tree: T, the spectrum, the checks' sums.
inline Index host_bytes_by_row(Index n) {
  constexpr Index kDoublesPerRow = 32;
  return kDoublesPerRow * n * kBytes<double>;
}

// For so many block-cyclic arrays.
template <class T>
Index piece_bytes(const Options::Details& options, Index n, std::initializer_list<bool> is_spread) {
  return std::ranges::count(is_spread, true) * Redistribution::host_bytes(kBytes<T>, piece_side(options, n));
}

// The part of this process's array of U that a solve is known to write. A selection by value may write none.
template <class T>
Matrix<std::byte> filled_output(const Options::Details& options, const Problem& problem,
                                const Endpoint<T>& u) {
  const bool is_known = u.place == Place::host && selected_in_advance(options.selection, problem.n);
  const Index filled = is_known ? problem.most_vectors : 0;
  return as_bytes(u.array.column_range(
      {0, u.spread && filled > 0 ? local_extent(u.spread->layout, problem.n, filled).columns : filled}));
}

// Returns the bytes that go to disk: the check's copy of U, unless it leaves half of the budget to the solve.
template <class T>
Index share_host_for_solve(Crew& crew, const Options::Details& options, Index free, const Problem& problem,
                           const Endpoints<T>& ends, const CheckCopies<T>& copies) {
  const Index n = problem.n, column_bytes = n * kBytes<T>, ranks = static_cast<Index>(crew.size());
  const bool checking = options.check && problem.vectors;
  const DivideShape tree{greater(n, 1), options.tuning.leaf_size.value_or(kLargestLeaf), kEpsilon<T>,
                         problem.vectors, options.tuning.tile.value_or(kDefaultDivideTile)};
  const Index pieces =
      piece_bytes<T>(options, n,
                     {ends.a.end.spread || ends.a.checked.spread, ends.b.end.spread || ends.b.checked.spread,
                      ends.u.spread || (options.processes && checking)});
  bool staged = ends.u.is_staged() || ends.factor.is_staged() || copies.copies_input();
  for (const Given<T>* matrix : {&ends.a, &ends.b})
    staged |= matrix->end.is_staged() || (checking && matrix->checked.is_staged());

  const Index fixed = crew.sum_on_host(ranks * (MergeTree::host_bytes(tree) + host_bytes_by_row(n)) + pieces +
                                       copies.input_bytes());
  const Index u_bytes = crew.sum_on_host(copies.u_bytes());
  const Index rings = crew.sum_on_host(ranks * Staging::least_bytes(column_bytes));
  const bool u_fits =
      holds_for_all(options, u_bytes <= (crew.host_budget(options, free) - fixed - rings) / 2);
  crew.share_host(options, free, {fixed + (u_fits ? u_bytes : 0), n * column_bytes, column_bytes, staged});
  return u_fits ? 0 : copies.u_bytes() * process_count(options);
}

template <class T>
void share_host_for_check(Crew& crew, const Options::Details& options, Index n, const Endpoint<T>& a,
                          const Endpoint<T>& b, const Endpoint<T>& u) {
  const Index free = crew.free_host();
  const Index fixed = crew.sum_on_host(
      static_cast<Index>(crew.size()) * host_bytes_by_row(n) +
      piece_bytes<T>(options, n, {a.spread.has_value(), b.spread.has_value(), u.spread.has_value()}));
  crew.share_host(options, free,
                  {fixed, n * n * kBytes<T>, n * kBytes<T>, a.is_staged() || b.is_staged() || u.is_staged()});
}

}  // namespace eig::impl
