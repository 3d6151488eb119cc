// Counter-based random numbers: a value depends on its seed and its place alone.
#pragma once

#include "core/scalar.hpp"

namespace eig::impl {

// The SplitMix64 finalizer of Steele, Lea and Flood.
EIG_HD constexpr std::uint64_t mix(std::uint64_t z) {
  z += 0x9E3779B97F4A7C15ULL;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

EIG_HD constexpr std::uint64_t random_bits(std::uint64_t seed, Index i, Index j) {
  return mix(mix(mix(seed) + static_cast<std::uint64_t>(j)) + static_cast<std::uint64_t>(i));
}

// Returns a uniform number in (0, 1).
EIG_HD constexpr double uniform(std::uint64_t bits) {
  return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
}

// Returns a standard normal number, by Box and Muller's transform.
EIG_HD inline double gaussian(std::uint64_t bits) {
  return std::sqrt(-2 * std::log(uniform(bits))) * std::cos(6.283185307179586 * uniform(mix(bits)));
}

}  // namespace eig::impl
