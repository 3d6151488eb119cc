// The CPU backend. Its "device memory" is a working area in RAM.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "device/device.hpp"

namespace eig::impl {

// Makes one device for each rank. Without a seed, work runs as it is enqueued. With one, the queues of all
// these devices hold work back until it is awaited, and interleave in an order drawn from the seed, so that a
// missing wait gives a wrong answer.
std::vector<std::unique_ptr<Device>> make_cpu_devices(int ranks, std::optional<std::uint64_t> seed);

}  // namespace eig::impl
