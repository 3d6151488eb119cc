// Applying the reflectors of the bulge chase to a slab.
#pragma once

#include "backtransform/bulge_kernels.hpp"
#include "backtransform/sweep_kernel.hpp"
#include "device/arena.hpp"
#include "storage/distribution.hpp"

namespace eig::impl {

template <class T>
class BulgeReflectors {
 public:
  BulgeReflectors(Arena& arena, const Distribution& dist, Index bandwidth, Index slab_width,
                  SweepKernel kernel);

  // Applies the reflectors of one block column, as they are stored, to the same last rows of x. The blocks
  // go from the last to the first. x may be empty, and the padding under its columns must be zero.
  void apply(Queue& queue, Matrix<T> stored, Matrix<T> x) const;

 private:
  void apply_group(Queue& queue, const Sweeps<T>& group, Matrix<T> x) const;

  Index bandwidth_;
  SweepKernel kernel_;
  Vector<double> packed_;
  Vector<int> counters_;
  Matrix<T> v_, gram_, y_, product_;
};

}  // namespace eig::impl
