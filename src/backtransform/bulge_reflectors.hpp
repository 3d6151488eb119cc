// Applying the reflectors of the bulge chase to a slab.
#pragma once

#include "backtransform/bulge_kernels.hpp"
#include "backtransform/sweep_kernel.hpp"
#include "storage/column_broadcast.hpp"

namespace eig::impl {

template <class T>
class BulgeReflectors {
 public:
  BulgeReflectors(Arena& arena, const Distribution& dist, Index bandwidth, Index slab_width,
                  SweepKernel kernel);

  // x = Q x. All ranks call this together; x may be empty. The padding under its columns must be zero.
  void apply(Rank& rank, const LowerTriangle<T>& reflectors, Matrix<T> x) const;

 private:
  void apply_group(Queue& queue, const Sweeps<T>& group, Matrix<T> x) const;

  Index bandwidth_;
  SweepKernel kernel_;
  ColumnBroadcast<T> broadcast_;
  Vector<double> packed_;
  Vector<int> counters_;
  Matrix<T> v_, gram_, y_, product_;
};

}  // namespace eig::impl
