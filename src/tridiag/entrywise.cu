#include "device/cuda/launch.cuh"
#include "tridiag/band.hpp"
#include "tridiag/band_reduction.hpp"
#include "tridiag/grading.hpp"

namespace eig::impl {

EIG_INSTANTIATE_ENTRYWISE(SplitOffBand)
EIG_INSTANTIATE_ENTRYWISE(ReadTridiagonal)
EIG_INSTANTIATE_ENTRYWISE(StoreUpdate)
EIG_INSTANTIATE_ENTRYWISE(SwapParts)
EIG_INSTANTIATE_ENTRYWISE(MoveColumns)
EIG_INSTANTIATE_ENTRYWISE(ScatterRows)

}  // namespace eig::impl
