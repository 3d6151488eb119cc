#include "divide/secular_steps.hpp"
#include "host/workers.hpp"

namespace eig::impl {

namespace {

struct OneLane {
  static constexpr int kCount = 1;
  static int index() { return 0; }
  static double sum(double x) { return x; }
  static double product(double x) { return x; }
};

// A term of a sum has a division, which costs about as much as this many multiply-adds.
constexpr Index kWorkOfTerm = 16, kPositionsInTask = 32;

}  // namespace

void SolveSecular::cpu() const {
  const auto solve = step == SecularStep::roots     ? solve_position<OneLane, SecularStep::roots>
                     : step == SecularStep::weights ? solve_position<OneLane, SecularStep::weights>
                                                    : solve_position<OneLane, SecularStep::vectors>;
  const Range all{0, secular.level.n};
  const Index work = all.end * secular.level.largest() / turn.count * kWorkOfTerm;
  parallel_for(ceil_div(all.end, kPositionsInTask), work, [&](Index task) {
    const Range own = all.piece(task, kPositionsInTask);
    for (Index position = own.begin; position < own.end; ++position) solve(secular, turn, position);
  });
}

}  // namespace eig::impl
