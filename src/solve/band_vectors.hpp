// Any run of the band's eigenvectors, each by its own route, before they are projected against one another.
#pragma once

#include <numeric>

#include "divide/slab_builder.hpp"
#include "iteration/inverse_iteration.hpp"
#include "solve/tridiagonalize.hpp"

namespace eig::impl {

// All ranks make all calls together, and a rank's run of vectors may be empty.
template <class W>
class BandVectors {
 public:
  // Finds the eigenvalues.
  template <class T>
  BandVectors(StageRunner& runner, const BandMatrix<T>& band)
      : runner_(runner),
        rows_(runner.lasting, band.n()),
        chased_(widened(runner, band)),
        chase_(runner, chased_),
        tree_(runner.lasting, runner.plan.tree_shape()) {
    const Tridiagonal t = read_tridiagonal(runner, Stage::bulge_chase, chased_);
    runner.run(Stage::divide_and_conquer, [&](Rank& rank) {
      values = tree_.solve(rank, t);
      const double norm = std::max(-values.front(), values.back());
      const int exponent = norm > 0 ? -std::ilogb(norm) : 0;
      rank.queue.run<LayOutRows<T>>(band, rows_, exponent);
      std::vector<double> scaled = values;
      for (double& value : scaled) value = std::scalbn(value, exponent);
      spectrum.emplace(std::move(scaled), kIsSingle<T>);
    });
  }

  std::vector<double> values;
  std::optional<Spectrum> spectrum;  // It is absent while the runner counts.

  // Makes the vectors `wanted` in x, and returns their measurements by the columns of x. It goes through
  // `width` columns in pieces, and calls vacate(piece) before it writes one.
  std::vector<Measured> make(const Round& wanted, VectorBuffer<W>& x, Index piece_width,
                             const std::function<void(Range)>& vacate) {
    x.first = wanted.columns.begin;
    std::vector<Measured> found(runner_.is_counting() ? 0 : static_cast<std::size_t>(x.all.columns));
    iterate(wanted, x, piece_width, vacate, host_view(found));

    std::vector<Index> from_tree;
    bool needs_tree = runner_.is_counting();
    runner_.run(
        Stage::inverse_iteration,
        [&](Rank& rank) {
          for (Index i = wanted.columns.begin; i < wanted.columns.end; ++i) {
            if (!spectrum->is_iterated(i)) from_tree.push_back(i);
          }
          needs_tree = std::ranges::max(rank.communicator.all_gather(std::vector{from_tree.size()})) > 0;
        },
        0);
    if (needs_tree) take_from_tree(wanted, from_tree, x, host_view(found));
    return found;
  }

 private:
  template <class T>
  static BandMatrix<W> widened(StageRunner& runner, const BandMatrix<T>& band) {
    const BandMatrix<W> wide(runner.lasting, band.n(), band.width());
    runner.run(
        Stage::bulge_chase,
        [&](Rank& rank) { rank.queue.run<ConvertEntries<T, W>>(band.diagonals, wide.diagonals); }, 0);
    return wide;
  }

  [[nodiscard]] Index most_vectors() const {
    return runner_.plan.widest_buffer() + 2 * VectorBuffer<W>::kMargin;
  }

  // A cluster that stays poor is left to the tree.
  void iterate(const Round& wanted, const VectorBuffer<W>& x, Index piece_width,
               const std::function<void(Range)>& vacate, Vector<Measured> found) {
    const Plan& plan = runner_.plan;
    Arena scratch = runner_.scratch();
    const InverseIteration<W> iteration(scratch, rows_, plan.segment, plan.in_flight, most_vectors());
    const Index pieces = runner_.is_counting() ? 0 : ceil_div(wanted.width, piece_width);
    for (Index k = 0; k < pieces; ++k) {
      // The last cluster may reach beyond a piece, by less than a margin.
      const auto boundary = [&](Index p) {
        return p == 0 ? 0 : lesser(p * piece_width + VectorBuffer<W>::kMargin, wanted.width);
      };
      vacate({boundary(k), boundary(k + 1)});
      const auto work = [&](Rank& rank) {
        // Only the two ends reach into the margins, for the rest of their clusters.
        const Range piece = wanted.columns.piece(k, piece_width);
        std::vector<Range> clusters = spectrum->iterated_clusters(piece);
        if (clusters.empty()) return;
        if (piece.begin > wanted.columns.begin)
          clusters.front().begin = greater(clusters.front().begin, piece.begin);
        if (piece.end < wanted.columns.end) clusters.back().end = lesser(clusters.back().end, piece.end);
        iteration.start(rank.queue, *spectrum, clusters, x);
      };
      runner_.run(Stage::inverse_iteration, work, wanted.share * share_of(1, pieces), Lane::copy_out);
    }
    runner_.run(
        Stage::inverse_iteration,
        [&](Rank& rank) {
          for (const Range poor :
               iteration.finish(rank.queue, *spectrum, spectrum->iterated_clusters(wanted.columns), x, found))
            spectrum->leave_to_tree(poor);
        },
        0);
  }

  // These vectors are made side by side at the front of x, so that one pass of the reflectors serves them
  // all.
  void take_from_tree(const Round& wanted, const std::vector<Index>& indices, const VectorBuffer<W>& x,
                      Vector<Measured> found) {
    const Matrix<W> all = x.of(wanted.columns), front = all.column_range({0, std::ssize(indices)});
    const Index most = most_vectors();
    Arena scratch = runner_.scratch();
    const Vector<Index> places = scratch.vector<Index>(most).first(front.columns);
    const auto swap = [&](Queue& queue, bool undo) {
      if (front.columns < all.columns) queue.run<SwapColumns<W>>(all, places, undo);
    };
    {
      Arena for_tree = runner_.scratch();
      SlabBuilder<W> builder(for_tree, tree_, runner_.plan.widest_buffer());
      const auto work = [&](Rank& rank) {
        std::vector<Index> columns = indices;
        for (Index& column : columns) column -= wanted.columns.begin;
        rank.queue.upload(columns, places);
        swap(rank.queue, false);
        builder.build(rank.queue, indices, front);
        fill(rank.queue, front.row_range({front.rows, front.ld}),
             W{});  // The bulge kernels read the padding.
      };
      runner_.run(Stage::tridiagonal_vectors, work, wanted.share);
    }
    chase_.apply(wanted, front);

    const InverseIteration<W> meter(scratch, rows_, 1, 0, most);
    const auto work = [&](Rank& rank) {
      swap(rank.queue, true);
      // Residuals serve only to bound the overlaps with iterated vectors.
      if (spectrum->count_iterated(runner_.result.built) == 0) return;
      std::vector<Range> each;
      each.reserve(indices.size());
      for (const Index i : indices) each.push_back({i, i + 1});
      meter.measure(rank.queue, *spectrum, each, x, found);
    };
    runner_.run(Stage::inverse_iteration, work, 0);
  }

  StageRunner& runner_;
  BandRows<W> rows_;
  BandMatrix<W> chased_;
  Chase<W> chase_;
  MergeTree tree_;
};

}  // namespace eig::impl
