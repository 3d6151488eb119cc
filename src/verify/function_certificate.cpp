#include "verify/function_certificate.hpp"

#include "verify/norm_estimate.hpp"

namespace eig::impl {

using namespace verify;

namespace {

constexpr std::uint64_t kFunctionSeed = 0x46;

// With no padding, the probes are one contiguous message.
template <class W>
Matrix<W> take_probes(Arena& arena, Index n) {
  return arena.vector<W>(n * kProbes).as_matrix(n, kProbes, n);
}

double norm_of_ranks(Rank& rank, double own) {
  double norm = 0;
  for (const double part : rank.communicator.all_gather(std::vector{own})) norm = std::hypot(norm, part);
  return norm;
}

}  // namespace

template <class T>
FunctionCertificate<T>::FunctionCertificate(Arena& arena, const Distribution& dist, Index slab_width)
    : tiles_(arena, dist),
      x_(take_probes<W>(arena, dist.n)),
      expected_(take_probes<W>(arena, dist.n)),
      found_(take_probes<W>(arena, dist.n)),
      products_(arena.matrix<W>(slab_width, kProbes)),
      by_column_(arena.vector<double>(3 * slab_width)),
      column_norms_(arena, kProbes) {}

template <class T>
void FunctionCertificate<T>::start(Queue& queue) {
  queue.run<FillGaussian<W>>(x_, kFunctionSeed, Index{0});
  fill(queue, expected_, W{});
  size_ = 0;
}

template <class T>
void FunctionCertificate<T>::add_slab(Queue& queue, Matrix<T> u, Vector<double> weights,
                                      std::span<const double> on_host) {
  if (u.empty()) return;
  const Matrix<W> products = products_.row_range({0, u.columns});
  tiles_.project(queue, u, x_, products);
  queue.run<Weigh<W>>(products, products, weights, Vector<double>{});
  tiles_.for_each(queue, u, [&](Range rows, Range columns, Matrix<W> tile) {
    gemm(queue, 1, tile, products.row_range(columns), 1, expected_.row_range(rows));
  });

  const Matrix<double> table = by_column_.as_matrix(u.columns, 3, u.columns);
  fill(queue, table, 0.0);
  queue.run<AddNorms<T>>(u, false, table.column(0), table.column(1), table.column(2));
  const std::vector<double> squares = queue.download(table.column(1));
  for (std::size_t j = 0; j < squares.size(); ++j) size_ = std::hypot(size_, on_host[j] * squares[j]);
}

template <class T>
void FunctionCertificate<T>::finish(Rank& rank, const LowerTriangle<T>& f) const {
  Queue& queue = rank.queue;
  fill(queue, found_, W{});
  f.for_each_from(0, Access::read, [&](Range block_columns, Matrix<T> block) {
    tiles_.for_each(queue, block, [&](Range tile_rows, Range tile_columns, Matrix<W> tile) {
      const Range rows = tile_rows.shifted(block_columns.begin),
                  columns = tile_columns.shifted(block_columns.begin);
      const Index above = std::clamp<Index>(block_columns.end - rows.begin, 0, tile.rows);
      gemm(queue, 1, tile, x_.row_range(columns), 1, found_.row_range(rows));
      gemm(queue, 1, adjoint(tile.rows_from(above)), x_.row_range({rows.begin + above, rows.end}), 1,
           found_.row_range(columns));
    });
  });

  // Entries near underflow have fewer digits, so the size counts as no less than this.
  const auto n = static_cast<double>(x_.rows);
  const double size =
      std::hypot(n * std::numeric_limits<Real<T>>::min() / kEpsilon<T>, norm_of_ranks(rank, size_));
  for (const Matrix<W>& image : {expected_, found_}) {
    rank.communicator.all_reduce(queue, image.storage());
    queue.run<Scale<W>>(image, 1 / size);
  }
  const double length = std::max(std::sqrt(double{kProbes}), frobenius_norm(rank, column_norms_, expected_));
  queue.run<Scale<W>>(found_, -1.0);
  queue.run<Add<W>>(expected_, found_);
  const double figure = frobenius_norm(rank, column_norms_, found_) / length;
  if (!std::isfinite(figure) && !(size < std::numeric_limits<Real<T>>::max() / n))
    fail(ErrorCode::overflow, "the function of the matrix overflows");
  require(figure, probe_limit<T>(x_.rows), "the error of the function of the matrix");
}

template <class T>
void FunctionCertificate<T>::keep(Archive& archive, const std::string& name) {
  double size = norm_of_ranks(archive.rank, size_);
  archive.value(name + ".size", size);
  size_ = archive.rank.index == 0 ? size : 0;
  archive.sum(name + ".images", expected_.storage());
}

EIG_INSTANTIATE_CLASS(FunctionCertificate)

}  // namespace eig::impl
