#include "blas/gemm_engine.hpp"

#include "device/device.hpp"

namespace eig::impl {

namespace {

// Three real products gain nothing if a size is below this.
constexpr Index kLeast3mSize = 256;
// To leave out a smaller square does not pay for one more product.
constexpr Index kLeastSkippedEdge = 512;

// Enqueues the product if it pays, and returns whether it does.
bool multiply_by_3m(Queue& queue, double alpha, Operand<Complex128> a, Operand<Complex128> b, double beta,
                    Matrix<Complex128> c) {
  const Range n{0, c.columns}, k{0, a.columns()};
  if (!queue.device().traits().gains_from_3m || queue.emulation.workspace.size > 0) return false;
  if (lesser(lesser(c.rows, n.end), k.end) < kLeast3mSize || spans_more_than(a.matrix, kLargestOperand))
    return false;
  if (b.is_adjoint && spans_more_than(b.matrix, kLargestOperand)) return false;
  queue.admit(a.matrix, b.matrix, c);
  const Index pieces = ceil_div(n.end, greater(kLargestOperand / greater(b.matrix.ld, c.ld), 1));
  for (Index piece = 0; piece < pieces; ++piece) {
    const Range columns = n.share(piece, pieces);
    queue.run<Gemm3m>(Gemm<Complex128>{alpha, a, b.block(k, columns), beta, c.column_range(columns)});
  }
  return true;
}

}  // namespace

template <class T>
GemmEngine<T>::GemmEngine(Arena& arena, SplitShape shape) : shape_(shape) {
  shape_.edge = kIsSingle<T> ? round_up(shape.edge, 2 * SplitShape::kAlignment) : 0;
  if (shape_.edge == 0) return;
  split_a_ = arena.vector<std::uint16_t>(3 * lesser(SplitShape::kDepth, shape_.edge) * shape_.edge);
  split_b_ = arena.vector<std::uint16_t>(split_a_.size);
  scalars_ = arena.vector<float>(4);
}

template <class T>
void GemmEngine<T>::multiply(Queue& queue, double alpha, Operand<T> a, Operand<T> b, double beta,
                             Matrix<T> c) const {
  if constexpr (std::is_same_v<T, Complex128>) {
    if (multiply_by_3m(queue, alpha, a, b, beta, c)) return;
  }
  const Range n{0, c.columns}, k{0, a.columns()};
  const bool splits = shape_.edge > 0 && !k.empty() && c.rows * n.end * k.end >= shape_.least_work;
  // The fastest kernels take whole 16-byte runs of a column.
  const Index odd_rows = c.rows > SplitShape::kAlignment ? c.rows % SplitShape::kAlignment : 0;
  const Range m{0, splits ? c.rows - odd_rows : 0}, rest{m.end, c.rows};
  gemm(queue, alpha, a.block(rest, k), b, beta, c.row_range(rest));

  if constexpr (kIsSingle<T>) {
    if (m.empty()) return;
    queue.admit(a.matrix, b.matrix);
    const Index height = shape_.edge / kParts<T>, depth = lesser(SplitShape::kDepth, shape_.edge) / kParts<T>;
    const Index width = lesser(shape_.edge, greater(kLargestOperand / (kParts<T> * c.ld), 1));
    for (Index left = 0; left < n.end; left += width) {
      for (Index top = 0; top < m.end; top += height) {
        for (Index first = 0; first < k.end; first += depth) {
          const Range rows = Range{top, m.end}.piece(0, height), columns = Range{left, n.end}.piece(0, width),
                      terms = Range{first, k.end}.piece(0, depth);
          queue.run<SplitGemm<T>>(static_cast<float>(alpha), a.block(rows, terms), b.block(terms, columns),
                                  first == 0 ? static_cast<float>(beta) : 1.0F, c.block(rows, columns),
                                  split_a_, split_b_, scalars_);
        }
      }
    }
  }
}

template <class T>
void GemmEngine<T>::add_to_lower(Queue& queue, double alpha, Operand<T> a, Operand<T> b, Matrix<T> c) const {
  const Index edge = shape_.edge > 0 ? 0 : c.columns / (2 * kLeastSkippedEdge) * kLeastSkippedEdge;
  const Range top{0, edge}, rest{edge, c.rows}, k{0, a.columns()};
  if (edge > 0) multiply(queue, alpha, a.block(top, k), b.block(k, top), 1, c.block(top, top));
  multiply(queue, alpha, a.block(rest, k), b, 1, c.row_range(rest));
}

EIG_INSTANTIATE_CLASS(GemmEngine)

}  // namespace eig::impl
