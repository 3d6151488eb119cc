#include "checkpoint/digest.hpp"
#include "device/cuda/launch.cuh"

namespace eig::impl {

template void run_entrywise_on_gpu(const Gpu&, const AddDigests&);

}  // namespace eig::impl
