#include "solve/band_source.hpp"

#include "iteration/projection.hpp"
#include "iteration/windows.hpp"
#include "solve/band_vectors.hpp"

namespace eig::impl {

namespace {

template <class T>
class BandSource final : public SlabSource<T> {
 public:
  BandSource(StageRunner& runner, const BandMatrix<T>& band, bool is_graded)
      : runner_(runner),
        vectors_(runner, band),
        own_(runner.lasting, band.n(), runner.plan.slab_width),
        earlier_(runner.lasting, band.n(), runner.plan.batch),
        narrow_(runner.lasting.matrix<T>(band.n(), kIsSingle<T> ? runner.plan.slab_width : 0)),
        is_graded_(is_graded) {}

  [[nodiscard]] std::span<const double> values() const override { return vectors_.values; }

  Matrix<T> build(const Round& round, const Consumers<T>& consumers) override {
    const bool is_first = !std::exchange(is_filled_, true);
    if (is_first && round.is_first && !runner_.is_counting()) choose_routes();
    const auto vacate = [&](Range piece) {
      if (!is_first) consumers.release(piece, share_of(piece.size(), round.width));
    };
    const std::vector<Measured> found =
        vectors_.make(round, own_, runner_.plan.piece_width(round.width), vacate);

    std::vector<Index> starts;
    Range before;
    Index batches = 0;
    const auto choose = [&](Rank& rank) {
      share(rank, round, found);
      starts = choose_windows(*vectors_.spectrum, measured_, round.columns);
      prove_orthogonal(*vectors_.spectrum, measured_, round.columns, starts);
      before = {starts.empty() ? round.columns.begin : std::ranges::min(starts), round.columns.begin};
      batches = std::ranges::max(
          rank.communicator.all_gather(std::vector{ceil_div(before.size(), runner_.plan.batch)}));
    };
    runner_.run(Stage::orthogonalization, choose, 0);

    // The vectors before this slab are made again, unless they have been kept.
    Range unchanged = round.columns;
    for (Index k = 0; k < batches; ++k) {
      const Round batch{before.piece(k, runner_.plan.batch), runner_.plan.batch, 0};
      if (!are_kept(before)) vectors_.make(batch, earlier_, batch.width, [](Range) {});
      unchanged.begin = greater(unchanged.begin, project(round, starts, batch.columns, earlier_, 0));
    }
    keep_last(unchanged);
    project(round, starts, round.columns, own_, round.share);
    return narrowed(own_.of(round.columns));
  }

  void keep(Archive& archive) override {
    if (archive.restores()) choose_routes();
    Spectrum& spectrum = *vectors_.spectrum;
    std::vector<char> is_iterated;
    for (Index i = measured_.first; i < measured_.end(); ++i)
      is_iterated.push_back(spectrum.is_iterated(i) ? 1 : 0);
    archive.list("measured", measured_.list);
    archive.list("is_iterated", is_iterated);
    for (Index i = measured_.first; archive.restores() && i < measured_.end(); ++i) {
      if (host_view(is_iterated)[i - measured_.first] == 0) spectrum.leave_to_tree(spectrum.cluster(i));
    }
  }

 private:
  using W = Wide<T>;

  // If most vectors need the tree, the iteration of the others saves less than their windows cost.
  void choose_routes() {
    Spectrum& spectrum = *vectors_.spectrum;
    const Range built = runner_.result.built;
    const bool pays = 2 * spectrum.count_iterated(built) >= built.size() || runner_.plan.route_is_forced;
    if (is_graded_ || !pays) spectrum.leave_to_tree({0, runner_.dist.n});
    measured_.first = built.begin;
  }

  // Gives every rank the measurements of the whole round, and the route that each vector took.
  void share(Rank& rank, const Round& round, const std::vector<Measured>& found) {
    struct Report {
      Measured measured;
      Index is_iterated;
    };
    Spectrum& spectrum = *vectors_.spectrum;
    std::vector<Report> own(static_cast<std::size_t>(round.width));
    for (Index i = round.columns.begin; i < round.columns.end; ++i)
      host_view(own)[i - round.columns.begin] = {host_view(found)[own_.column_of(i)],
                                                 spectrum.is_iterated(i)};
    for (const Report& report : rank.communicator.all_gather(own)) {
      const Index i = measured_.end();
      if (i == runner_.result.built.end) break;
      measured_.list.push_back(report.measured);
      if (report.is_iterated == 0 && spectrum.is_iterated(i)) spectrum.leave_to_tree(spectrum.cluster(i));
      runner_.result.iterated_vectors += report.is_iterated;
    }
  }

  // A lone rank's next slab needs the last vectors of this one. It keeps some of those that no projection has
  // changed.
  void keep_last(Range unchanged) {
    if (runner_.plan.ranks > 1 || unchanged.end == runner_.result.built.end) return;
    kept_ = {greater(unchanged.begin, unchanged.end - runner_.plan.batch), unchanged.end};
    earlier_.first = kept_.begin;
    runner_.run(
        Stage::orthogonalization, [&](Rank& rank) { copy(rank.queue, own_.of(kept_), earlier_.of(kept_)); },
        0);
  }

  // Only iterated vectors have the same bits as they would if made again, which a resumed solve must do.
  [[nodiscard]] bool are_kept(Range vectors) const {
    return !kept_.empty() && kept_.begin <= vectors.begin && vectors.end <= kept_.end &&
           vectors_.spectrum->count_iterated(vectors) == vectors.size();
  }

  // Returns the vector from which on nothing has changed.
  Index project(const Round& round, const std::vector<Index>& starts, Range earlier,
                const VectorBuffer<W>& basis, double share) {
    Arena scratch = runner_.scratch();
    const Projection<W> projection(scratch, runner_.dist.n, runner_.plan.batch);
    Index changed_end = round.columns.begin;
    const auto work = [&](Rank& rank) {
      changed_end = projection.apply(rank.queue, round.columns, starts, own_.of(round.columns), earlier,
                                     basis.of(earlier));
    };
    runner_.run(Stage::orthogonalization, work, share);
    return changed_end;
  }

  Matrix<T> narrowed(Matrix<W> x) {
    if constexpr (kIsSingle<T>) {
      const Matrix<T> rounded = narrow_.column_range({0, x.columns});
      runner_.run(
          Stage::orthogonalization, [&](Rank& rank) { rank.queue.run<ConvertEntries<W, T>>(x, rounded); }, 0);
      return rounded;
    } else {
      return x;
    }
  }

  StageRunner& runner_;
  BandVectors<W> vectors_;
  VectorBuffer<W> own_, earlier_;
  Matrix<T> narrow_;  // In single precision, this is the slab that the consumers see.
  Range kept_;        // `earlier_` holds these vectors between slabs.
  Measurements measured_;
  bool is_graded_, is_filled_ = false;
};

}  // namespace

template <class T>
std::unique_ptr<SlabSource<T>> iterate_on_band(StageRunner& runner, const BandMatrix<T>& band,
                                               bool is_graded) {
  return std::make_unique<BandSource<T>>(runner, band, is_graded);
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be parenthesized here.
#define EIG_SOURCE_FOR(T) \
  template std::unique_ptr<SlabSource<T>> iterate_on_band(StageRunner&, const BandMatrix<T>&, bool);
EIG_FOR_EACH_SCALAR(EIG_SOURCE_FOR)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace eig::impl
