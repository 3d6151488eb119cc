// The ways to apply the reflectors of a bulge chase.
#pragma once

namespace eig::impl {

enum class SweepKernel {
  products,  // It uses GEMMs, on any device.
  tensor,    // It needs TensorShape's bandwidth, and a block width that is a multiple of that.
  cpu,
};

}  // namespace eig::impl
