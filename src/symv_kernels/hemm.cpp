#include "symv_kernels/hemm.hpp"

#include "blas/gemm.hpp"

namespace eig::impl {

namespace {

// Calls add(a, x, y) for the two products that a part adds.
template <class T, class Add>
void both_products(Matrix<T> part, Matrix<T> x, Matrix<T> y, Add add) {
  const Range own = Range{0, part.columns}.shifted(x.rows - part.rows);
  add(Operand(part), x.row_range(own), y.rows_from(own.begin));
  if (own.end < x.rows) add(adjoint(part.rows_from(own.size())), x.rows_from(own.end), y.row_range(own));
}

// Larger squares write y less often, but there must be enough of them to fill the card.
Index square_edge(Index n) { return n >= 12288 ? 1024 : n >= 4096 ? 512 : 256; }

}  // namespace

template <class T>
Hemm<T>::Hemm(Arena& arena, Index n, bool tensor_cores) {
  if (tensor_cores && std::is_same_v<T, float>) counters_ = arena.vector<int>(PanelProducts::counters_for(n));
}

template <class T>
void Hemm<T>::add(Queue& queue, const LowerTriangle<T>& a, Index first, Matrix<T> x, Matrix<T> y) const {
  std::vector<Matrix<T>> resident;
  a.for_each_from(first, Access::read, [&](Range columns, Matrix<T> part) {
    if (a.is_resident(a.distribution().block_of(columns.begin))) return resident.push_back(part);
    add(queue, std::exchange(resident, {}), x, y);
    add(queue, {part}, x, y);
  });
  add(queue, resident, x, y);
}

template <class T>
void Hemm<T>::add(Queue& queue, const std::vector<Matrix<T>>& parts, Matrix<T> x, Matrix<T> y) const {
  if (counters_.size == 0) {
    for (const Matrix<T>& part : parts)
      both_products(part, x, y, [&](Operand<T> a, Matrix<T> b, Matrix<T> c) { gemm(queue, 1, a, b, 1, c); });
  } else if constexpr (std::is_same_v<T, float>) {
    const Index edge = square_edge(x.rows);
    PanelProducts::Panels panels;
    const auto launch = [&] {
      fill(queue, counters_, 0);
      queue.run<PanelProducts>(panels, edge, x, y, counters_);
      panels.count = 0;
    };
    for (const Matrix<T>& part : parts) {
      queue.admit(part);
      for (Index left = 0; left < part.columns; left += edge) {
        if (panels.count == PanelProducts::kMostPanels) launch();
        panels.list[panels.count++] =
            part.block({left, part.rows}, {left, lesser(left + edge, part.columns)});
      }
    }
    if (panels.count > 0) launch();
  }
}

void PanelProducts::cpu() const {
  using T = float;
  for (const Matrix<T>& panel : std::span(panels.list, static_cast<std::size_t>(panels.count)))
    both_products(panel, x, y, [](Operand<T> a, Matrix<T> b, Matrix<T> c) { Gemm<T>{1, a, b, 1, c}.cpu(); });
}

EIG_INSTANTIATE_CLASS(Hemm)

}  // namespace eig::impl
