#include "device/cpu/single_thread.hpp"
#include "divide/jacobi.hpp"
#include "host/workers.hpp"

namespace eig::impl {

namespace {

// A leaf of order m takes about this many times m^3 multiply-adds.
constexpr Index kWorkOfLeaf = 50;

}  // namespace

void SolveLeaves::cpu() const {
  const Level level = leaves.level;
  parallel_for(level.nodes(), kWorkOfLeaf * level.n * level.largest() * level.largest(), [&](Index node) {
    JacobiLeaf leaf;
    if (turn.takes(node)) leaf.solve<SingleThread>(leaves, node);
  });
}

}  // namespace eig::impl
