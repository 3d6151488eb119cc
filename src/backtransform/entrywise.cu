#include "backtransform/bulge_kernels.hpp"
#include "backtransform/invert_upper.hpp"
#include "backtransform/panel_reflectors.hpp"
#include "device/cuda/launch.cuh"

namespace eig::impl {

EIG_INSTANTIATE_ENTRYWISE(SetInverseTaus)
EIG_INSTANTIATE_ENTRYWISE(MergeInverses)
EIG_INSTANTIATE_ENTRYWISE(UnpackSteps)
EIG_INSTANTIATE_ENTRYWISE(StepGrams)
EIG_INSTANTIATE_ENTRYWISE(MergeSteps)

}  // namespace eig::impl
