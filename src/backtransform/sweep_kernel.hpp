// The ways to apply the reflectors of a bulge chase.
#pragma once

namespace eig::impl {

enum class SweepKernel {
  products,  // GEMMs, on any device.
  tensor,    // It needs TensorShape's bandwidth, and a layout whose width is a multiple of it.
  cpu,
};

}  // namespace eig::impl
