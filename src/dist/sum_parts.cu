#include "device/cuda/launch.cuh"
#include "dist/sum_parts.hpp"

namespace eig::impl {

EIG_ENTRYWISE_FOR(SumParts, float)
EIG_ENTRYWISE_FOR(SumParts, double)

}  // namespace eig::impl
