// What a build without the CUDA toolkit answers.
#include "device/cuda/cuda_device.hpp"
#include "device/cuda/trace.hpp"

#ifndef EIGMG_WITH_CUDA

namespace eig::impl {

GpuCensus count_gpus() { return {0, "this build has no CUDA backend"}; }

std::unique_ptr<Device> make_cuda_device(int /*rank*/, int /*ordinal*/) {
  fail(ErrorCode::no_device, count_gpus().why_none);
}

std::array<std::byte, 16> identify_gpu(int /*ordinal*/) { fail(ErrorCode::no_device, count_gpus().why_none); }

void await_caller_array(const void* /*array*/, int /*ordinal*/, void* /*stream*/) {
  fail(ErrorCode::no_device, count_gpus().why_none);
}

std::vector<std::string> describe_cuda() { return {"GPUs: none (" + count_gpus().why_none + ")"}; }

TraceRange::TraceRange(const char* /*name*/) {}
TraceRange::~TraceRange() = default;

}  // namespace eig::impl

#endif
