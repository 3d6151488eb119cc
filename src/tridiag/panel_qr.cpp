#include "tridiag/panel_qr.hpp"

#include "blas/small_gemm.hpp"
#include "device/cpu/dispatch.hpp"
#include "device/cpu/vectors.hpp"
#include "device/device.hpp"
#include "device/entrywise.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

namespace {
// A narrower leaf has too few columns to pay for the launches of the Gram matrix's passes.
constexpr Index kLeastGramColumns = 16;
constexpr Index kGramStaticShared = 4 << 10;  // FactorGram's own arrays take at most this much.
}  // namespace

template <class T>
PanelQr<T>::PanelQr(Arena& arena, Index width)
    : exchange_(arena.matrix<T>(lesser(width, kLeafColumns), Index{2} * (kLeafBlocks + 1))),
      first_product_(arena.matrix<T>(width, width)),
      second_product_(arena.matrix<T>(width, width)),
      triangles_(arena.vector<T>(
          width < kLeastGramColumns ? 0 : GramPass<T>::triangles_size(lesser(width, kLeafColumns)))),
      verdicts_(arena.vector<GramVerdict>(2)) {}

template <class T>
void PanelQr<T>::factor_leaf(Queue& queue, const Leaf<T>& leaf) const {
  const Index width = leaf.a.columns;
  const DeviceTraits& device = queue.device().traits();
  const bool fits =
      !device.is_gpu || GramPass<T>::work_size(width) * kBytes<T> + kGramStaticShared <= device.shared_bytes;
  const bool tries_gram = !by_columns_ && width >= kLeastGramColumns && leaf.a.rows >= 2 * width && fits;
  for (int number = 0; tries_gram && number < 2; ++number) {
    const GramPass<T> pass{number, leaf, first_product_.top_left(width, width), triangles_, verdicts_};
    const Condition again{verdicts_.first(number).as<int>(), static_cast<int>(GramVerdict::again)};
    small_gemm(queue, 1, adjoint(pass.source()), pass.source(), 0, pass.gram, again);
    queue.run<FactorGram<T>>(pass);
    queue.run<SolveRows<T>>(pass);
  }
  queue.run<FactorLeaf<T>>(leaf, exchange_, verdicts_.from(tries_gram ? 1 : 2));
}

template <class T>
void PanelQr<T>::factor(Queue& queue, Matrix<T> a, Matrix<T> v, Matrix<T> t, Vector<T> taus) const {
  if (a.columns > kLeafColumns) {
    fill(queue, v, T{});
    fill(queue, t, T{});
    fill(queue, taus, T{});
  }
  for (Index left = 0; left < lesser(a.columns, a.rows); left += kLeafColumns) {
    const Range done{0, left}, leaf{left, lesser(left + kLeafColumns, a.columns)}, rest{leaf.end, a.columns};
    const Range rows{left, a.rows};
    const Matrix<T> leaf_v = v.block(rows, leaf), leaf_t = t.block(leaf, leaf);
    factor_leaf(queue, {a.block(rows, leaf), leaf_v, leaf_t, taus.slice(leaf)});

    // rest -= V T^H V^H rest
    Matrix<T> first = first_product_.top_left(leaf.size(), rest.size());
    Matrix<T> second = second_product_.top_left(leaf.size(), rest.size());
    small_gemm(queue, 1, adjoint(leaf_v), a.block(rows, rest), 0, first);
    small_gemm(queue, 1, adjoint(leaf_t), first, 0, second);
    small_gemm(queue, -1, leaf_v, second, 1, a.block(rows, rest));

    // T12 = -T11 V1^H V2 T22
    first = first_product_.top_left(left, leaf.size());
    second = second_product_.top_left(left, leaf.size());
    small_gemm(queue, 1, adjoint(v.block(rows, done)), leaf_v, 0, first);
    small_gemm(queue, 1, first, leaf_t, 0, second);
    small_gemm(queue, -1, t.block(done, done), second, 0, t.block(done, leaf));
  }
}

template <class T>
void FactorLeaf<T>::cpu() const {
  if (is_done()) return;
  run_on_cpu(Fill<T>{v, T{}, T{}});
  run_on_cpu(Fill<T>{t, T{}, T{}});
  vectorized([&](auto) {
    for (Index j = 0; j < lesser(a.columns, a.rows); ++j) {
      const Vector<T> x = a.column(j).from(j), u = v.column(j).from(j);
      const Reflector<T> h = make_reflector(x[0], real(dot(x.from(1), x.from(1))));
      for (Index i = 1; i < x.size; ++i) u[i] = x[i] = h.scale * x[i];
      u[0] = 1;
      x[0] = h.beta;
      for (Index c = j + 1; c < a.columns; ++c) {
        const Vector<T> column = a.column(c).from(j);
        add_multiple(-conj(h.tau) * dot(u, column), u, column);
      }
      for (Index c = 0; c < j; ++c) {
        add_multiple(-h.tau * dot(v.column(c).from(j), u), t.column(c).first(j), t.column(j));
      }
      t(j, j) = h.tau;
    }
  });
  for (Index j = 0; j < a.columns; ++j) taus[j] = t(j, j);
}

EIG_INSTANTIATE_CPU(FactorLeaf)
EIG_INSTANTIATE_CLASS(PanelQr)

}  // namespace eig::impl
