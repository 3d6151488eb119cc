// The CUDA backend's entry points. They need no CUDA header, and answer in a build without CUDA too.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace eig::impl {

struct GpuCensus {
  int count = 0;
  std::string why_none;
};

GpuCensus count_gpus();

std::unique_ptr<Device> make_cuda_device(int rank, int ordinal);

// Returns the card's UUID. Ordinals mean nothing to another process, which may see other cards.
std::array<std::byte, 16> identify_gpu(int ordinal);

// Waits for the caller's stream, after making sure that `array` is memory of that device.
void await_caller_array(const void* array, int ordinal, void* stream);

// Returns the CUDA libraries' versions and the cards, a line each.
std::vector<std::string> describe_cuda();

}  // namespace eig::impl
