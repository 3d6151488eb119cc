#include "symv_kernels/hemm.hpp"

#include "blas/small_gemm.hpp"
#include "symv_kernels/strip_products.hpp"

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

// The partial sums by rows have room for so many panels of full height.
constexpr Index kPanelsOfSums = 16;

// Cuts the parts into panels, and calls launch(panels) for as many at a time as have at most `most_rows`
// rows.
template <class Op, class T, class Launch>
void launch_panels(Queue& queue, const std::vector<Matrix<T>>& parts, Index edge, Index most_rows,
                   Launch launch) {
  typename Op::Panels panels;
  Index rows = 0;
  for (const Matrix<T>& part : parts) {
    queue.admit(part);
    for (Index left = 0; left < part.columns; left += edge) {
      const Index height = round_up(part.rows - left, Op::kColumns);
      if (panels.count == Op::kMostPanels || rows + height > most_rows) {
        launch(panels);
        rows = panels.count = 0;
      }
      panels.list[panels.count++] = part.block({left, part.rows}, {left, lesser(left + edge, part.columns)});
      rows += height;
    }
  }
  if (panels.count > 0) launch(panels);
}

template <class Op>
void multiply_panels_on_cpu(const Op& op) {
  using T = std::remove_pointer_t<decltype(op.x.data)>;
  for (const Matrix<T>& panel : std::span(op.panels.list, static_cast<std::size_t>(op.panels.count)))
    both_products(panel, op.x, op.y, [](Operand<T> a, Matrix<T> b, Matrix<T> c) {
      Gemm<T>{1, a, b, 1, c}.cpu();
    });
}

}  // namespace

template <class T>
Hemm<T>::Hemm(Arena& arena, Index n, HemmKernel kernel) : kernel_(kernel) {
  expect(
      kernel == HemmKernel::gemm || (kernel == HemmKernel::split ? std::is_same_v<T, float> : !kIsComplex<T>),
      "the kernel serves this type");
  if (kernel == HemmKernel::split) counters_ = arena.vector<int>(PanelProducts::counters_for(n));
  if (kernel != HemmKernel::strips) return;
  using Op = StripProducts<T>;
  by_rows_ = arena.vector<T>(kPanelsOfSums * Op::by_rows_size(round_up(n, Op::kColumns)));
  by_columns_ = arena.vector<T>(Op::by_columns_size(Op::edge_for(n)));
}

template <class T>
void Hemm<T>::add(Queue& queue, const LowerTriangle<T>& a, Index first, Matrix<T> x, Matrix<T> y) const {
  std::vector<Matrix<T>> resident;
  const auto take = [&](Range columns, Matrix<T> part) {
    if (a.is_resident(a.distribution().block_of(columns.begin))) return resident.push_back(part);
    add(queue, std::exchange(resident, {}), x, y);
    add(queue, {part}, x, y);
  };
  a.for_each_from(first, Access::read, take, order_of_pass(first / greater(x.columns, 1)));
  add(queue, resident, x, y);
}

template <class T>
void Hemm<T>::add(Queue& queue, const std::vector<Matrix<T>>& parts, Matrix<T> x, Matrix<T> y,
                  int spare) const {
  if (kernel_ == HemmKernel::gemm) {
    for (const Matrix<T>& part : parts)
      both_products(part, x, y,
                    [&](Operand<T> a, Matrix<T> b, Matrix<T> c) { small_gemm(queue, 1, a, b, 1, c); });
  } else if (kernel_ == HemmKernel::strips) {
    if constexpr (!kIsComplex<T>) {
      using Op = StripProducts<T>;
      const Index edge = Op::edge_for(x.rows);
      launch_panels<Op>(queue, parts, edge, by_rows_.size / Op::kColumns,
                        [&](const typename Op::Panels& panels) {
                          queue.run<Op>(panels, edge, x, y, by_rows_, by_columns_, spare);
                        });
    }
  } else if constexpr (std::is_same_v<T, float>) {
    const Index edge = square_edge(x.rows);
    launch_panels<PanelProducts>(queue, parts, edge, std::numeric_limits<Index>::max(),
                                 [&](const PanelProducts::Panels& panels) {
                                   fill(queue, counters_, 0);
                                   queue.run<PanelProducts>(panels, edge, x, y, counters_);
                                 });
  }
}

void PanelProducts::cpu() const { multiply_panels_on_cpu(*this); }

template <class T>
void StripProducts<T>::cpu() const {
  multiply_panels_on_cpu(*this);
}

EIG_CPU_FOR(StripProducts, float)
EIG_CPU_FOR(StripProducts, double)
EIG_INSTANTIATE_CLASS(Hemm)

}  // namespace eig::impl
