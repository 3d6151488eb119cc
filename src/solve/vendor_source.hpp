// The eigenpairs of a small matrix, from the vendor's solver. That works on a copy, so our own stages can
// still follow.
#pragma once

#include <cstring>

#include "solve/slabs.hpp"

namespace eig::impl {

template <class T>
class VendorSource final : public SlabSource<T> {
 public:
  explicit VendorSource(StageRunner& runner)
      : runner_(runner), arena_(runner.scratch()), square_(arena_.matrix<T>(runner.dist.n, runner.dist.n)) {}

  // Returns false if the vendor reports a failure. One rank holds all of `a` in core.
  bool solve(VendorSolver* vendor, const LowerTriangle<T>& a) {
    Arena scratch = runner_.scratch();
    // The eigenvalues and then the vendor's info lie together, so that one copy fetches both.
    const Index value_bytes = square_.rows * kBytes<Real<T>>;
    const Vector<std::byte> outcome = scratch.vector<std::byte>(value_bytes + kBytes<int>);
    const Vector<std::byte> work = scratch.vector<std::byte>(runner_.plan.vendor_bytes.value());
    int info = 0;
    runner_.run(Stage::cusolver, [&](Rank& rank) {
      a.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
        if (columns.begin > 0) fill(rank.queue, square_.block({0, columns.begin}, columns), T{});
        copy(rank.queue, block, square_.block({columns.begin, square_.rows}, columns));
      });
      info = -1;
      int* const device_info = outcome.from(value_bytes).as<int>().data;
      if (!vendor->solve(runner_.plan.vendor_problem(), {square_.data, outcome.data, device_info, work}))
        return;

      const std::vector<std::byte> found = rank.queue.download(outcome);
      std::vector<Real<T>> values(static_cast<std::size_t>(square_.rows));
      std::memcpy(values.data(), found.data(), values.size() * sizeof(Real<T>));
      std::memcpy(&info, found.data() + value_bytes, sizeof info);
      values_.assign(values.begin(), values.end());
    });
    return info == 0;
  }

  [[nodiscard]] std::span<const double> values() const override { return values_; }
  // The plan has one round, so all eigenvectors are certified before any is delivered.
  Matrix<T> build(const Round& round, const Consumers<T>& /*consumers*/) override {
    return square_.column_range(round.columns);
  }

 private:
  StageRunner& runner_;
  Arena arena_;
  Matrix<T> square_;
  std::vector<double> values_;
};

}  // namespace eig::impl
