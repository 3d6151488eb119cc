#include "verify/certificate.hpp"

#include <algorithm>

#include "blas/gemm.hpp"

namespace eig::impl {

namespace {

using verify::kProbes;
using verify::require;

constexpr std::uint64_t kSeedOfX = 0x58, kSeedOfC = 0x43;

// Groups of kProbes columns.
constexpr Range kFirst{0, kProbes}, kSecond{kProbes, 2 * kProbes}, kThird{2 * kProbes, 3 * kProbes};
constexpr Range kFirstTwo{0, 2 * kProbes}, kLastTwo{kProbes, 3 * kProbes};

// Kahan's compensated sum. The error of a plain one can reach n^2 eps, far above the limit on the trace.
template <class Terms, class Term>
double total(const Terms& terms, Term term) {
  double sum = 0, lost = 0;
  for (const auto& x : terms) {
    const double next = term(x) - lost, raised = sum + next;
    lost = (raised - sum) - next;
    sum = raised;
  }
  return sum;
}

double total(std::span<const double> terms) {
  return total(terms, [](double x) { return x; });
}

}  // namespace

template <class T>
Certificate<T>::Certificate(Arena& arena, const Distribution& dist, Index slab_width)
    : n_(dist.n),
      slab_width_(slab_width),
      column_norms_(arena, 2 * greater(lesser(dist.width, n_), kProbes)),
      tiles_(arena, dist) {
  diagonal_ = arena.vector<W>(n_).as_matrix(1, n_, 1);
  if (slab_width == 0) return;
  // With no padding, a group of columns is one contiguous message.
  probes_ = arena.vector<W>(n_ * 2 * kProbes).as_matrix(n_, 2 * kProbes, n_);
  images_ = arena.vector<W>(n_ * 2 * kProbes).as_matrix(n_, 2 * kProbes, n_);
  products_ = arena.matrix<W>(slab_width, 3 * kProbes);
  gram_ = arena.vector<W>(kProbes * kProbes).as_matrix(kProbes, kProbes, kProbes);
  slab_values_ = arena.vector<double>(slab_width);
  distances_ = arena.vector<double>(slab_width);
}

template <class T>
void Certificate<T>::sample(Rank& rank, const LowerTriangle<T>& a) {
  Queue& queue = rank.queue;
  const bool with_vectors = slab_width_ > 0;
  const Matrix<W> y = with_vectors ? probes_.column_range(kFirst) : Matrix<W>{};
  const Matrix<W> x = with_vectors ? probes_.column_range(kSecond) : Matrix<W>{};
  if (with_vectors) {
    queue.run<verify::FillGaussian<W>>(x, kSeedOfX, Index{0});
    fill(queue, y, W{});
  }
  fill(queue, diagonal_.storage(), W{});
  column_norms_.clear(queue);

  // The norms of the diagonal blocks go in the first `width` places, and those of the rest in the next.
  const Index width = lesser(a.distribution().width, n_);
  a.for_each_from(0, Access::read, [&](Range block_columns, Matrix<T> block) {
    const Matrix<T> diagonal{block.data, 1, block.columns, block.ld + 1, block.owner};
    queue.run<verify::Widen<T, W>>(diagonal, diagonal_.column_range(block_columns), false);
    tiles_.for_each(queue, block, [&](Range tile_rows, Range tile_columns, Matrix<W> tile) {
      const Range rows = tile_rows.shifted(block_columns.begin);
      const Range columns = tile_columns.shifted(block_columns.begin);
      const Index above = std::clamp<Index>(block_columns.end - rows.begin, 0, tile.rows);
      const Matrix<W> below = tile.rows_from(above);
      column_norms_.add_columns(queue, tile.row_range({0, above}), tile_columns.begin);
      column_norms_.add_columns(queue, below, width + tile_columns.begin);
      if (!with_vectors) return;
      gemm(queue, 1, tile, x.row_range(columns), 1, y.row_range(rows));
      gemm(queue, 1, adjoint(below), x.row_range({rows.begin + above, rows.end}), 1, y.row_range(columns));
    });
  });
  if (with_vectors) rank.communicator.all_reduce(queue, y.storage());

  const verify::Norms norms = column_norms_.combine(rank);
  const std::span<const double> squares(norms.squares);
  const auto split = static_cast<std::size_t>(width);
  frobenius_ = std::sqrt(total(squares.first(split)) + 2 * total(squares.subspan(split)));
  const double own_trace = total(queue.download(diagonal_.storage()), [](W entry) { return real(entry); });
  trace_ = total(rank.communicator.all_gather(std::vector<double>{own_trace}));
}

template <class T>
void Certificate<T>::keep_samples(Archive& archive) {
  archive.value("trace", trace_);
  archive.value("frobenius", frobenius_);
  archive.matrix("probes", probes_);
}

template <class T>
void Certificate<T>::check_spectrum(std::span<const double> all_scaled_values) {
  expect(std::ssize(all_scaled_values) == n_, "the certificate is given the whole spectrum");
  values_.assign(all_scaled_values.begin(), all_scaled_values.end());
  if (values_.empty()) return;
  norm_ = std::numeric_limits<Real<T>>::min();
  for (const double value : values_) norm_ = verify::worse(norm_, std::abs(value));

  const double limit = verify::kTolerance * static_cast<double>(n_) * kEpsilon<T>;
  const double length = std::sqrt(total(values_, [](double value) { return value * value; }));
  require(std::abs(total(values_) - trace_) / norm_, limit,
          "the distance of the eigenvalues' sum from the trace");
  require(std::abs(length - frobenius_) / norm_, limit,
          "the distance of the eigenvalues' 2-norm from the Frobenius norm");
  if (const auto fall = std::is_sorted_until(values_.begin(), values_.end()); fall != values_.end()) {
    require((fall[-1] - fall[0]) / norm_, 0, "the step down to eigenvalue ", fall - values_.begin());
  }
}

template <class T>
void Certificate<T>::check_slab(Rank& rank, Index first, Matrix<T> x) {
  std::vector<double> figures;
  if (!x.empty()) {
    expect(x.rows == n_ && x.columns <= slab_width_ && first + x.columns <= std::ssize(values_),
           "a slab fits the certificate, and follows the spectrum");
    Queue& queue = rank.queue;
    queue.upload(std::vector<double>(values_.begin() + first, values_.begin() + first + x.columns),
                 slab_values_);
    const Matrix<W> products = products_.row_range({0, x.columns});
    queue.run<verify::FillGaussian<W>>(products.column_range(kThird), kSeedOfC, first);
    tiles_.project(queue, x, probes_, products.column_range(kFirstTwo));
    // Which of the two images counts is known only in finish(); both cost one pass over the slab.
    tiles_.for_each(queue, x, [&](Range rows, Range columns, Matrix<W> u) {
      gemm(queue, 1, u, products.block(columns, kLastTwo), 1, images_.row_range(rows));
    });
    // u^H Y - lambda u^H X = (A u - lambda u)^H X.
    queue.run<verify::RowDistances<W>>(products.column_range(kFirst), products.column_range(kSecond),
                                       slab_values_, distances_);
    figures = queue.download(distances_.first(x.columns));
    for (double& figure : figures) figure = figure / std::sqrt(double{kProbes}) / norm_;
  }
  verify::require_of_pairs(rank, first, figures, limit_, "the residual");
}

template <class T>
void Certificate<T>::finish(Rank& rank, Range selected) {
  if (slab_width_ == 0 || selected.empty()) return;
  if (selected.size() == n_) {
    check_completeness(rank);
  } else {
    check_orthogonality(rank, selected);
  }
}

template <class T>
void Certificate<T>::start_vectors(Queue& queue, bool strict) {
  limit_ = verify::probe_limit<T>(n_) / (strict ? verify::kSlack : 1);
  if (slab_width_ > 0) fill(queue, images_, W{});
}

// Tests |U U^H X - X|_F / |X|_F.
template <class T>
void Certificate<T>::check_completeness(Rank& rank) const {
  Queue& queue = rank.queue;
  const Matrix<W> image = images_.column_range(kFirst), x = probes_.column_range(kSecond);
  rank.communicator.all_reduce(queue, image.storage());
  queue.run<verify::Scale<W>>(image, -1.0);
  queue.run<Add<W>>(x, image);
  column_norms_.clear(queue);
  if (rank.index == 0) {
    column_norms_.add_columns(queue, image, 0);
    column_norms_.add_columns(queue, x, kProbes);
  }
  const verify::Norms norms = column_norms_.combine(rank);
  const std::span<const double> squares(norms.squares);
  require(std::sqrt(total(squares.first(kProbes)) / total(squares.subspan(kProbes))), limit_,
          "the eigenvectors' distance from a complete orthonormal basis");
}

// Tests |G^H G - C^H C|_F / (kProbes sqrt(m)), with G = U C.
template <class T>
void Certificate<T>::check_orthogonality(Rank& rank, Range selected) const {
  Queue& queue = rank.queue;
  const Matrix<W> g = images_.column_range(kSecond), c = images_.top_left(selected.size(), kProbes);
  rank.communicator.all_reduce(queue, g.storage());
  queue.run<verify::FillGaussian<W>>(c, kSeedOfC, selected.begin);
  gemm(queue, 1, adjoint(g), g, 0, gram_);
  gemm(queue, -1, adjoint(c), c, 1, gram_);
  const double squares = total(queue.download(gram_.storage()), [](W entry) { return abs2(entry); });
  const double figure = std::sqrt(squares / static_cast<double>(selected.size())) / kProbes;
  require(verify::worst_of_ranks(rank, figure), limit_,
          "the selected eigenvectors' distance from an orthonormal set");
}

EIG_INSTANTIATE_CLASS(Certificate)

}  // namespace eig::impl
