#include "backtransform/bulge_reflectors.hpp"

#include "blas/gemm.hpp"
#include "device/entrywise.hpp"

namespace eig::impl {

namespace {

// A group of g sweeps costs (b + g) / b times the useful flops, in products whose inner size is g.
Index portable_group(Index bandwidth) { return lesser(bandwidth, greater(bandwidth / 4, 32)); }

}  // namespace

template <class T>
BulgeReflectors<T>::BulgeReflectors(Arena& arena, const Distribution& dist, Index bandwidth, Index slab_width,
                                    SweepKernel kernel)
    : bandwidth_(bandwidth), kernel_(kernel) {
  const Index sweeps = dist.columns(0).size();
  if (kernel == SweepKernel::tensor) {
    expect(TensorShape::serves(bandwidth) && dist.width % bandwidth == 0, "the tensor kernel's shape fits");
    packed_ = arena.vector<double>(TensorShape::packed_size<T>(dist.n, sweeps, bandwidth));
    counters_ = arena.vector<int>(TensorShape::counters<T>(sweeps, slab_width, bandwidth));
  } else if (kernel == SweepKernel::cpu) {
    packed_ = arena.vector<double>(CpuShape::packed_size<T>(dist.n, sweeps, bandwidth));
  } else {
    const Index group = lesser(portable_group(bandwidth), sweeps),
                columns = group * ceil_div(dist.n, bandwidth);
    v_ = arena.matrix<T>(bandwidth + group - 1, columns);
    y_ = arena.matrix<T>(bandwidth + group - 1, columns);
    gram_ = arena.matrix<T>(group, columns);
    product_ = arena.matrix<T>(group, slab_width);
  }
}

template <class T>
void BulgeReflectors<T>::apply(Queue& queue, Matrix<T> stored, Matrix<T> x) const {
  if (x.empty()) return;
  const Matrix<T> rows = x.rows_from(x.rows - stored.rows);
  if (kernel_ != SweepKernel::products) {
    fill(queue, counters_, 0);
    return queue.run<ApplySweeps<T>>(Sweeps<T>{stored, bandwidth_}, rows, packed_, counters_);
  }
  for (Index k = ceil_div(stored.columns, gram_.rows) - 1; k >= 0; --k) {
    const Range group = Range{0, stored.columns}.piece(k, gram_.rows);
    apply_group(queue, {stored.block({group.begin, stored.rows}, group), bandwidth_},
                rows.rows_from(group.begin));
  }
}

template <class T>
void BulgeReflectors<T>::apply_group(Queue& queue, const Sweeps<T>& group, Matrix<T> x) const {
  const Index g = group.stored.columns, height = bandwidth_ + g - 1, columns = g * group.steps();
  const Matrix<T> v = v_.top_left(height, columns), y = y_.top_left(height, columns);
  const Matrix<T> gram = gram_.top_left(g, columns), product = product_.top_left(g, x.columns);
  queue.run<UnpackSteps<T>>(group, v);
  queue.run<StepGrams<T>>(v, gram);
  queue.run<MergeSteps<T>>(group, v, gram, y);
  for (Index step = 0; step < group.steps(); ++step) {
    // x -= Y V^H x
    const Matrix<T> rows = x.row_range({step * bandwidth_, lesser(step * bandwidth_ + height, x.rows)});
    const Range own = Range{0, columns}.piece(step, g);
    gemm(queue, 1, adjoint(v.block({0, rows.rows}, own)), rows, 0, product);
    gemm(queue, -1, y.block({0, rows.rows}, own), product, 1, rows);
  }
}

EIG_INSTANTIATE_CLASS(BulgeReflectors)

}  // namespace eig::impl
