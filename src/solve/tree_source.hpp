// The eigenpairs of T, by divide and conquer.
#pragma once

#include "divide/slab_builder.hpp"
#include "solve/slabs.hpp"

namespace eig::impl {

template <class T>
class TreeSource final : public SlabSource<T> {
 public:
  TreeSource(StageRunner& runner, const Tridiagonal& t)
      : runner_(runner),
        tree_(runner.lasting, runner.plan.tree_shape()),
        slab_(runner.lasting.matrix<T>(runner.dist.n, runner.plan.slab_width)) {
    runner.run(Stage::divide_and_conquer, [&](Rank& rank) { values_ = tree_.solve(rank, t); });
  }

  [[nodiscard]] std::span<const double> values() const override { return values_; }

  // After the first round, each piece is built while the next piece of the slab before is being delivered.
  Matrix<T> build(const Round& round, const Consumers<T>& consumers) override {
    Arena scratch = runner_.scratch();
    SlabBuilder<T> builder(scratch, tree_, runner_.plan.slab_width);
    const bool is_first = !std::exchange(is_filled_, true);
    const Index width = is_first && round.is_first ? round.width : runner_.plan.piece_width(round.width);
    const Index pieces = ceil_div(round.width, width);
    for (Index k = 0; k < pieces; ++k) {
      if (!is_first) consumers.release(Range{0, round.width}.piece(k, width), share_of(1, pieces));
      const Range columns = round.columns.piece(k, width);
      const auto work = [&](Rank& rank) {
        if (is_first && k == 0)
          fill(rank.queue, slab_.row_range({slab_.rows, slab_.ld}),
               T{});  // The bulge kernels read the padding.
        builder.build(rank.queue, columns, slab_.column_range(columns.shifted(-round.columns.begin)));
      };
      runner_.run(Stage::tridiagonal_vectors, work, round.share * share_of(1, pieces),
                  k + 1 < pieces ? Lane::copy_out : Lane::main);
    }
    return slab_.column_range({0, round.columns.size()});
  }

 private:
  StageRunner& runner_;
  MergeTree tree_;
  Matrix<T> slab_;
  std::vector<double> values_;
  bool is_filled_ = false;
};

// T = Z diag(values) Z^T. The result keeps Z as the factors of a tree.
template <class T>
std::unique_ptr<SlabSource<T>> divide_and_conquer(StageRunner& runner, const Tridiagonal& t) {
  return std::make_unique<TreeSource<T>>(runner, t);
}

}  // namespace eig::impl
