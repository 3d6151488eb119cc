#include "device/cuda/launch.cuh"
#include "divide/far_field.hpp"
#include "divide/slab_kernels.hpp"

namespace eig::impl {

#define EIG_REAL_ENTRYWISE(Op) \
  EIG_ENTRYWISE_FOR(Op, float) \
  EIG_ENTRYWISE_FOR(Op, double)

EIG_REAL_ENTRYWISE(SecularTile)
EIG_REAL_ENTRYWISE(StackedMerges)
EIG_REAL_ENTRYWISE(RootColumns)
EIG_REAL_ENTRYWISE(FollowRoutes)
EIG_REAL_ENTRYWISE(NearField)
EIG_REAL_ENTRYWISE(Basis)
EIG_REAL_ENTRYWISE(CouplingTile)

#define EIG_RESTACK_FOR(T) template void run_entrywise_on_gpu(const Gpu&, const Restack<Real<T>, T>&);
EIG_FOR_EACH_SCALAR(EIG_RESTACK_FOR)
template void run_entrywise_on_gpu(const Gpu&, const Restack<double, float>&);

}  // namespace eig::impl
