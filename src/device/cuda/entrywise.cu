#include "device/cuda/launch.cuh"
#include "device/entrywise.hpp"

namespace eig::impl {

EIG_INSTANTIATE_ENTRYWISE(Fill)
EIG_ENTRYWISE_FOR(Fill, int)
EIG_INSTANTIATE_ENTRYWISE(Copy)
EIG_INSTANTIATE_ENTRYWISE(Add)
EIG_INSTANTIATE_ENTRYWISE(Adjoint)
EIG_INSTANTIATE_ENTRYWISE(Mirror)
EIG_INSTANTIATE_ENTRYWISE(ClearUpper)
EIG_INSTANTIATE_ENTRYWISE(Weigh)

}  // namespace eig::impl
