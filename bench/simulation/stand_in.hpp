// What takes the place of a collective in a simulation: a wait in its queue, on as many multiprocessors.
#pragma once

#include <cstdint>

#include "core/random.hpp"
#include "device/queue.hpp"

namespace eig::bench {

using impl::Vector;

// Returns a number from -1 to 1 that depends on `index` alone. All its bits vary.
EIG_HD inline double noise(Index index) {
  return 2 * impl::uniform(impl::mix(static_cast<std::uint64_t>(index))) - 1;
}

template <class R>
struct FillWithNoise {
  impl::Matrix<R> x;

  [[nodiscard]] impl::Extent extent() const { return {x.rows, x.columns}; }
  EIG_HD void operator()(Index i, Index j) const { x(i, j) = static_cast<R>(noise(i + j * x.rows)); }
};

// Times are in nanoseconds of the device's own clock.
struct Wait {
  std::int64_t length = 0;
  const std::int64_t* previous_end = nullptr;  // When the collective before this one ended.
  std::int64_t* end = nullptr;
  // A root's work between two collectives keeps the others waiting. This rank measures it while it is the
  // root, and otherwise waits until as much time has passed.
  std::int64_t* lead = nullptr;
  bool is_root = false;

  [[nodiscard]] EIG_HD std::int64_t deadline(std::int64_t now) const {
    const bool follows = lead != nullptr && !is_root && *previous_end + *lead > now;
    return (follows ? *previous_end + *lead : now) + length;
  }
  EIG_HD void note(std::int64_t start, std::int64_t now) const {
    if (lead != nullptr && is_root && *previous_end > 0) *lead = start - *previous_end;
    if (end != nullptr) *end = now;
  }
};

// The data stand for what other ranks would have sent. They must be finite and varied, because a card draws
// less power on zeros and NaNs, and so runs faster.
template <class R>
struct StandIn {
  Wait wait;
  int blocks;
  Vector<R> data = {};
  float amplitude = 0;  // The data become noise of this size. With 0, only their zeros change, to ones.

  EIG_HD void write(Index i) const {
    if (amplitude > 0) {
      data[i] = static_cast<R>(amplitude * noise(i));
    } else if (data[i] == 0) {
      data[i] = 1;
    }
  }
  void cpu() const;
  void gpu(const impl::Gpu& gpu) const;
};

}  // namespace eig::bench
