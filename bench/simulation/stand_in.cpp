#include "simulation/stand_in.hpp"

#include <chrono>
#include <thread>

namespace eig::bench {

namespace {

std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

template <class R>
void StandIn<R>::cpu() const {
  const std::int64_t start = now(), deadline = wait.deadline(start);
  for (Index i = 0; i < data.size; ++i) write(i);
  std::this_thread::sleep_for(std::chrono::nanoseconds(deadline - now()));
  wait.note(start, now());
}

EIG_CPU_FOR(StandIn, float)
EIG_CPU_FOR(StandIn, double)

}  // namespace eig::bench
