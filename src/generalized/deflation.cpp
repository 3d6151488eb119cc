#include "generalized/deflation.hpp"

#include "blas/gemm.hpp"
#include "core/random.hpp"
#include "generalized/standard_form.hpp"

namespace eig::impl {

namespace {

// The power iteration falls short of the norm by a factor of about 2 at most.
constexpr Index kNormVectors = 4;
constexpr int kNormSteps = 6;
constexpr double kShiftInNorms = 4;
constexpr std::uint64_t kNormSeed = 0x44;

// y = h x, on all ranks.
template <class T>
void multiply(Rank& rank, const LowerTriangle<T>& h, Matrix<T> x, Matrix<T> y) {
  fill(rank.queue, y, T{});
  h.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
    gemm(rank.queue, 1, block, x.row_range(columns), 1, y.rows_from(columns.begin));
    gemm(rank.queue, 1, adjoint(block.rows_from(block.columns)), x.rows_from(columns.end), 1,
         y.row_range(columns));
  });
  rank.communicator.all_reduce(rank.queue, y.storage());
}

// h += factor (x y^H + y x^H), or factor x x^H without y.
template <class T>
void update(Queue& queue, const LowerTriangle<T>& h, double factor, Matrix<T> x, Matrix<T> y = {}) {
  h.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
    gemm(queue, factor, x.rows_from(columns.begin), adjoint((y.empty() ? x : y).row_range(columns)), 1,
         block);
    if (!y.empty()) gemm(queue, factor, y.rows_from(columns.begin), adjoint(x.row_range(columns)), 1, block);
    queue.run<Symmetrize<T>>(block.top_left(block.columns, block.columns));
  });
}

}  // namespace

template <class T>
BasisDeflation<T>::BasisDeflation(Arena& arena, Index n, Index width)
    : n_(n),
      product_(arena.vector<T>(n * greater(width, 2 * kNormVectors))),
      square_(arena.matrix<T>(width, width)) {}

// P^H A P = A - W Z^H - Z W^H, with W = A N - Z (N^H A N) / 2.
template <class T>
void BasisDeflation<T>::project(Rank& rank, const DroppedPanels<T>& dropped,
                                const LowerTriangle<T>& a) const {
  dropped.for_each(rank, [&](Matrix<T> z, Matrix<T> n) {
    const Matrix<T> w = product_for(z.columns), inner = square_.top_left(z.columns, z.columns);
    multiply(rank, a, n, w);
    gemm(rank.queue, 1, adjoint(n), w, 0, inner);
    gemm(rank.queue, -0.5, z, inner, 1, w);
    update(rank.queue, a, -1, w, z);
  });
}

template <class T>
void BasisDeflation<T>::fill_in(Rank& rank, const DroppedPanels<T>& dropped,
                                const LowerTriangle<T>& b) const {
  dropped.for_each(rank, [&](Matrix<T> z, Matrix<T> /*n*/) { update(rank.queue, b, 1, z); });
}

template <class T>
double BasisDeflation<T>::lift(Rank& rank, const DroppedPanels<T>& dropped, const LowerTriangle<T>& l,
                               const LowerTriangle<T>& c, double least) const {
  const double shift = std::max(least, kShiftInNorms * estimate_norm(rank, c));
  dropped.for_each(rank, [&](Matrix<T> /*z*/, Matrix<T> n) {
    const Matrix<T> y = product_for(n.columns);
    fill(rank.queue, y, T{});
    l.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
      gemm(rank.queue, 1, adjoint(block), n.rows_from(columns.begin), 0, y.row_range(columns));
    });
    rank.communicator.all_reduce(rank.queue, y.storage());
    update(rank.queue, c, shift, y);
  });
  return shift;
}

template <class T>
double BasisDeflation<T>::estimate_norm(Rank& rank, const LowerTriangle<T>& c) const {
  const Matrix<T> x = product_for(kNormVectors),
                  y = product_for(2 * kNormVectors).column_range({kNormVectors, 2 * kNormVectors});
  std::vector<T> entries;
  entries.reserve(static_cast<std::size_t>(n_ * kNormVectors));
  for (Index k = 0; k < n_ * kNormVectors; ++k)
    entries.push_back(convert<T>(gaussian(random_bits(kNormSeed, k, 0))));
  // Scales the entries to a length of 1, and returns the length that they had.
  const auto normalize = [&] {
    double length = 0;
    for (const T entry : entries) length = std::hypot(length, modulus(convert<Wide<T>>(entry)));
    for (T& entry : entries) entry = convert<T>(convert<Wide<T>>(entry) / (length > 0 ? length : 1));
    return length;
  };
  double length = normalize();
  for (int step = 0; step < kNormSteps; ++step) {
    rank.queue.upload(entries, x.storage());
    multiply(rank, c, x, y);
    entries = rank.queue.download(y.storage());
    length = normalize();
    rank.progress(1);
  }
  return length;
}

EIG_INSTANTIATE_CLASS(BasisDeflation)

}  // namespace eig::impl
