// Gives a small problem to the vendor's solver. That works on a copy, so our own stages can still follow.
#pragma once

#include <cstring>

#include "backend/vendor_solver.hpp"
#include "storage/block_columns.hpp"

namespace eig::impl {

template <class T>
class HandOff {
 public:
  static VendorSolver::Problem problem(Index n, bool vectors) {
    return {n, padded<T>(n), kIsSingle<T>, kIsComplex<T>, vectors};
  }

  // The vendor's workspace is shared with the stages that are constructed later.
  HandOff(Arena& arena, Index n, bool vectors, Index work_bytes)
      : problem_(problem(n, vectors)),
        square_(arena.matrix<T>(n, n)),
        outcome_(arena.vector<std::byte>(value_bytes() + kBytes<int>)) {
    const Arena::Scope scope(arena);
    work_ = arena.vector<std::byte>(work_bytes);
  }

  // All eigenvalues of `a`, which one rank holds in core; nothing if the vendor reports a failure.
  std::optional<std::vector<double>> solve(Queue& queue, VendorSolver& vendor,
                                           const BlockColumns<T>& a) const {
    a.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
      if (columns.begin > 0) fill(queue, square_.block({0, columns.begin}, columns), T{});
      copy(queue, block, square_.block({columns.begin, square_.rows}, columns));
    });
    int* const info = outcome_.from(value_bytes()).template as<int>().data;
    if (!vendor.solve(problem_, {square_.data, outcome_.data, info, work_})) return std::nullopt;

    const std::vector<std::byte> outcome = queue.download(outcome_);
    std::vector<Real<T>> values(static_cast<std::size_t>(problem_.n));
    int found_info = 0;
    std::memcpy(values.data(), outcome.data(), values.size() * sizeof(Real<T>));
    std::memcpy(&found_info, outcome.data() + value_bytes(), sizeof found_info);
    if (found_info != 0) return std::nullopt;
    return std::vector<double>(values.begin(), values.end());
  }

  // After solve().
  [[nodiscard]] Matrix<T> eigenvectors(Range selected) const { return square_.column_range(selected); }

 private:
  [[nodiscard]] Index value_bytes() const { return problem_.n * kBytes<Real<T>>; }

  VendorSolver::Problem problem_;
  Matrix<T> square_;
  Vector<std::byte> outcome_;  // The eigenvalues and then the vendor's info, so that one copy fetches both.
  Vector<std::byte> work_;
};

}  // namespace eig::impl
