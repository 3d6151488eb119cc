#include "verify/generalized_certificate.hpp"

#include "storage/profile.hpp"
#include "verify/norm_estimate.hpp"

namespace eig::impl {

using namespace verify;

namespace {

constexpr std::uint64_t kSeed = 0x42;
const double kProbeRoot = std::sqrt(double{kProbes});

// The vectors in by_column_.
enum : Index { kValues, kSums, kLargest, kSquares, kResiduals, kMismatches, kVectors };

template <class W>
Matrix<W> group(Matrix<W> groups, Index k) {
  return groups.column_range({k * kProbes, (k + 1) * kProbes});
}

}  // namespace

template <class T>
GeneralizedCertificate<T>::GeneralizedCertificate(Arena& arena, const Distribution& dist, Form form,
                                                  Index slab_width)
    : n_(dist.n),
      form_(form),
      tiles_(arena, dist),
      sides_(take_probes(arena, 2)),
      of_b_(take_probes(arena, 1)),
      of_a_(take_probes(arena, 1)),
      of_l_(take_probes(arena, 1)),
      x_(take_probes(arena, 1)),
      spare_(take_probes(arena, 1)),
      products_(arena.matrix<W>(slab_width, 3 * kProbes)),
      by_column_(arena.vector<double>(kVectors * slab_width)),
      column_norms_(arena, kProbes) {}

// With no padding, a group of columns is one contiguous message.
template <class T>
Matrix<Wide<T>> GeneralizedCertificate<T>::take_probes(Arena& arena, Index groups) const {
  return arena.vector<W>(n_ * groups * kProbes).as_matrix(n_, groups * kProbes, n_);
}

// y = m x, on all ranks.
template <class T>
void GeneralizedCertificate<T>::multiply(Rank& rank, const LowerTriangle<T>& m, Reading reading, Matrix<W> x,
                                         Matrix<W> y) const {
  Queue& queue = rank.queue;
  fill(queue, y, W{});
  m.for_each_from(0, Access::read, [&](Range block_columns, Matrix<T> block) {
    tiles_.for_each(queue, block, [&](Range tile_rows, Range tile_columns, Matrix<W> tile) {
      const Range rows = tile_rows.shifted(block_columns.begin);
      const Range columns = tile_columns.shifted(block_columns.begin);
      if (reading != Reading::adjoint) gemm(queue, 1, tile, x.row_range(columns), 1, y.row_range(rows));
      if (reading == Reading::lower) return;
      const Index skipped =
          reading == Reading::hermitian ? std::clamp<Index>(block_columns.end - rows.begin, 0, tile.rows) : 0;
      gemm(queue, 1, adjoint(tile.rows_from(skipped)), x.row_range({rows.begin + skipped, rows.end}), 1,
           y.row_range(columns));
    });
  });
  rank.communicator.all_reduce(queue, y.storage());
  rank.progress(0);
}

// Returns |spent - kept|_F / |X|_F, with the expected |X|_F.
template <class T>
double GeneralizedCertificate<T>::distance(Rank& rank, Matrix<W> spent, Matrix<W> kept) const {
  rank.queue.run<Scale<W>>(spent, -1.0);
  rank.queue.run<Add<W>>(kept, spent);
  return frobenius_norm(rank, column_norms_, spent) / (kProbeRoot * std::sqrt(static_cast<double>(n_)));
}

// With a factor, this borrows of_l_ before that is in use.
template <class T>
void GeneralizedCertificate<T>::multiply_by_metric(Rank& rank, const LowerTriangle<T>& b, Matrix<W> x,
                                                   Matrix<W> y) const {
  if (!is_factored_) return multiply(rank, b, Reading::hermitian, x, y);
  multiply(rank, b, Reading::adjoint, x, of_l_);
  multiply(rank, b, Reading::lower, of_l_, y);
}

// x = P x, or P^H x. This borrows of_l_ too.
template <class T>
void GeneralizedCertificate<T>::project(Rank& rank, const DroppedPanels<T>& dropped, bool take_adjoint,
                                        Matrix<W> x) const {
  dropped.for_each(rank, [&](Matrix<T> z, Matrix<T> n) {
    const Matrix<W> inner = of_l_.row_range({0, z.columns});
    tiles_.project(rank.queue, take_adjoint ? n : z, x, inner);
    tiles_.for_each(rank.queue, take_adjoint ? z : n, [&](Range rows, Range columns, Matrix<W> tile) {
      gemm(rank.queue, -1, tile, inner.row_range(columns), 1, x.row_range(rows));
    });
  });
}

template <class T>
void GeneralizedCertificate<T>::sample_metric(Rank& rank, const LowerTriangle<T>& b, bool is_factor,
                                              const DroppedPanels<T>* dropped) {
  is_factored_ = is_factor;
  const auto times_b = [&](Matrix<W> x, Matrix<W> y) { multiply_by_metric(rank, b, x, y); };
  norm_b_ = estimate_norm2(rank, column_norms_, x_, spare_, times_b);
  rank.queue.run<FillGaussian<W>>(x_, kSeed, Index{0});
  if (dropped != nullptr) project(rank, *dropped, false, x_);
  times_b(x_, of_b_);
}

template <class T>
void GeneralizedCertificate<T>::sample(Rank& rank, const LowerTriangle<T>& a, const LowerTriangle<T>& b,
                                       Vector<int> u_shifts, const DroppedPanels<T>* dropped) {
  Queue& queue = rank.queue;
  const auto times_a = [&](Matrix<W> x, Matrix<W> y) { multiply(rank, a, Reading::hermitian, x, y); };
  norm_a_ = estimate_norm2(rank, column_norms_, of_a_, spare_, times_a);
  if (form_ == Form::ax_lambda_bx) {
    times_a(x_, of_a_);
  } else {
    times_a(of_b_, spare_);
    multiply_by_metric(rank, b, spare_, of_a_);
  }
  // [Y Z] is [A X, B X], [B A B X, B X] or [A B X, X].
  const bool third = form_ == Form::bax_lambda_x;
  copy(queue, third ? spare_ : of_a_, group(sides_, 0));
  copy(queue, third ? x_ : of_b_, group(sides_, 1));
  u_shifts_ = u_shifts;
  if (dropped != nullptr) project(rank, *dropped, true, of_a_);
}

template <class T>
void GeneralizedCertificate<T>::check_factor(Rank& rank, const LowerTriangle<T>& l) {
  multiply(rank, l, Reading::adjoint, x_, of_l_);
  if (is_factored_) return;
  multiply(rank, l, Reading::lower, of_l_, spare_);
  require(distance(rank, spare_, of_b_) / norm_b_, probe_limit<T>(n_), "the error of the Cholesky factor");
}

template <class T>
void GeneralizedCertificate<T>::sample_reduced(Rank& rank, const LowerTriangle<T>& l,
                                               const LowerTriangle<T>& c, int exponent) {
  Queue& queue = rank.queue;
  // Whichever of A and C is the smaller is scaled down to match the other, so that no square overflows.
  const double a_unit = std::ldexp(1.0, -std::max(exponent, 0));
  value_unit_ = std::ldexp(1.0, std::min(exponent, 0));
  norm_a_ *= a_unit;
  queue.run<Scale<W>>(of_a_, a_unit);
  queue.run<Scale<W>>(group(sides_, 0), a_unit);
  queue.run<Rescale<W>>(sides_, 0, u_shifts_);

  multiply(rank, c, Reading::hermitian, of_l_, x_);
  queue.run<Scale<W>>(x_, value_unit_);
  multiply(rank, l, Reading::lower, x_, spare_);
  reduction_error_ = distance(rank, spare_, of_a_);
}

template <class T>
void GeneralizedCertificate<T>::keep_samples(Archive& archive) {
  archive.value("norm_a", norm_a_);
  archive.value("norm_b", norm_b_);
  archive.value("value_unit", value_unit_);
  archive.value("reduction_error", reduction_error_);
  archive.matrix("sides", sides_);
  archive.matrix("factor_probes", of_l_);
}

template <class T>
void GeneralizedCertificate<T>::check_spectrum(std::span<const double> values) {
  double most = 0;
  values_.clear();
  for (const double value : values) most = worse(most, std::abs(values_.emplace_back(value * value_unit_)));
  size_ = form_ == Form::ax_lambda_bx ? norm_a_ + most * norm_b_ : norm_a_ * norm_b_ * norm_b_;
  require(reduction_error_ / size_, probe_limit<T>(n_), "the error of the standard form");
}

template <class T>
void GeneralizedCertificate<T>::sample_slab(Queue& queue, Matrix<T> y) const {
  tiles_.project(queue, y, of_l_, group(products_, 2));
}

template <class T>
void GeneralizedCertificate<T>::measure_slab(Queue& queue, Matrix<T> u) const {
  if (u.empty()) return;
  const Matrix<double> table = by_column_.as_matrix(u.columns, kVectors, u.columns);
  fill(queue, table, 0.0);
  queue.run<AddNorms<T>>(u, false, table.column(kSums), table.column(kSquares), table.column(kLargest));
}

template <class T>
void GeneralizedCertificate<T>::check_slab(Rank& rank, Index first, Matrix<T> u) const {
  Queue& queue = rank.queue;
  const Index count = u.columns;
  std::vector<double> residuals, mismatches;
  if (count > 0) {
    const Matrix<double> table = by_column_.as_matrix(count, kVectors, count);
    const Matrix<W> products = products_.row_range({0, count});
    queue.upload(std::vector<double>(values_.begin() + first, values_.begin() + first + count),
                 table.column(kValues));
    tiles_.project(queue, u, sides_, products.column_range({0, 2 * kProbes}));
    queue.run<RowDistances<W>>(group(products, 0), group(products, 1), table.column(kValues),
                               table.column(kResiduals));
    queue.run<RowDistances<W>>(group(products, 1), group(products, 2), Vector<double>{},
                               table.column(kMismatches));

    std::vector<double> host = queue.download(table.storage());
    const Matrix<double> found{host.data(), count, kVectors, count};
    for (Index j = 0; j < count; ++j) {
      double length = std::sqrt(form_ == Form::bax_lambda_x ? 1 / norm_b_ : found(j, kSquares));
      if (std::isinf(length)) length = NAN;
      residuals.push_back(found(j, kResiduals) / (kProbeRoot * size_ * length));
      mismatches.push_back(found(j, kMismatches) / (kProbeRoot * norm_b_ * length));
    }
  }
  require_of_pairs(rank, first, residuals, probe_limit<T>(n_), "the generalized residual");
  require_of_pairs(rank, first, mismatches, probe_limit<T>(n_), "the error in the normalization");
}

EIG_INSTANTIATE_CLASS(GeneralizedCertificate)

}  // namespace eig::impl
