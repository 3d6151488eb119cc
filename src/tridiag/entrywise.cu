#include "backend/cuda/launch.cuh"
#include "tridiag/band.hpp"
#include "tridiag/band_reduction.hpp"

namespace eig::impl {

EIG_INSTANTIATE_ENTRYWISE(SplitOffBand)
EIG_INSTANTIATE_ENTRYWISE(ReadTridiagonal)
EIG_INSTANTIATE_ENTRYWISE(StoreUpdate)

}  // namespace eig::impl
