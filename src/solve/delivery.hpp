// The consumer that writes slabs to a matrix of the caller's, or to the full check's copy.
#pragma once

#include "access/matrix_access.hpp"
#include "solve/slabs.hpp"

namespace eig::impl {

// It waits until a slab is released. So the copy runs while the next slab is built, and the last slab leaves
// only once every test has passed.
template <class T>
class Delivery final : public SlabConsumer<T> {
 public:
  // `weight` is this delivery's part of the stage.
  Delivery(StageRunner& runner, MatrixAccess& to, double weight)
      : runner_(runner), to_(to), weight_(weight) {}

  void start(std::span<const double> /*scaled_values*/) override { round_.reset(); }
  Range needed() override { return runner_.result.selected; }

  void take(const Round& round, Matrix<T> x) override {
    round_ = round;
    x_ = x;
  }

  void release(Range piece, double share) override {
    if (!round_) return;
    RankResult& result = runner_.result;
    const Range own{lesser(piece.begin, x_.columns), lesser(piece.end, x_.columns)},
        columns = own.shifted(round_->columns.begin);
    const auto work = [&](Rank& rank) {
      result.wrote_u = true;
      Rank aside = rank.on(Lane::copy_out);
      to_.write(aside, 0, columns.begin - result.selected.begin, x_.column_range(own),
                std::span(result.values.data() + columns.begin, result.values.data() + columns.end));
    };
    runner_.run(Stage::deliver, work, weight_ * round_->share * share, Lane::copy_out);
  }

 private:
  StageRunner& runner_;
  MatrixAccess& to_;
  double weight_;
  std::optional<Round> round_;
  Matrix<T> x_;
};

}  // namespace eig::impl
