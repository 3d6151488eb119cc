#include "device/cuda/trace.hpp"

#include <nvtx3/nvToolsExt.h>

namespace eig::impl {

TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }
TraceRange::~TraceRange() { nvtxRangePop(); }

}  // namespace eig::impl
