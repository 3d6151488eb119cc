// From a selection to indices of the ascending spectrum.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <variant>

#include "core/error.hpp"
#include "core/views.hpp"

namespace eig::impl {

struct IndexSelection {
  Index first, last;
};
struct ValueSelection {
  double low, high;
};
struct FractionSelection {
  double low, high;
};
struct EndSelection {
  Index count;
  bool is_largest;
};
// The first alternative selects all eigenpairs.
using Selection =
    std::variant<std::monostate, IndexSelection, ValueSelection, FractionSelection, EndSelection>;

// Returns nothing for a selection by value, which must wait for the eigenvalues.
inline std::optional<Range> selected_in_advance(const Selection& selection, Index n) {
  if (const auto* indices = std::get_if<IndexSelection>(&selection)) {
    if (indices->last > n) {
      fail(ErrorCode::invalid_argument, "the selection ends at eigenpair ", indices->last,
           ", but there are only ", n);
    }
    return Range{indices->first, indices->last};
  }
  if (const auto* fraction = std::get_if<FractionSelection>(&selection)) {
    // 0.29 of 100 is 29, though the rounded product is just under it.
    const auto place = [n](double part) {
      return static_cast<Index>(part * static_cast<double>(n) * (1 + 4 * kEpsilon<double>));
    };
    return Range{place(fraction->low), place(fraction->high)};
  }
  if (const auto* end = std::get_if<EndSelection>(&selection)) {
    if (end->count > n)
      fail(ErrorCode::invalid_argument, end->count, " eigenpairs are selected, but there are only ", n);
    return end->is_largest ? Range{n - end->count, n} : Range{0, end->count};
  }
  if (std::holds_alternative<ValueSelection>(selection)) return std::nullopt;
  return Range{0, n};
}

inline Range selected_among(const Selection& selection, std::span<const double> values) {
  if (const auto known = selected_in_advance(selection, std::ssize(values))) return *known;
  const auto count_up_to = [&](double x) {
    return std::upper_bound(values.begin(), values.end(), x) - values.begin();
  };
  const auto& interval = std::get<ValueSelection>(selection);
  return {count_up_to(interval.low), count_up_to(interval.high)};
}

inline void check_room(Range selected, Index columns) {
  if (selected.size() <= columns) return;
  fail(ErrorCode::invalid_argument, selected.size(), " eigenvectors are selected, but U has room for ",
       columns);
}

}  // namespace eig::impl
