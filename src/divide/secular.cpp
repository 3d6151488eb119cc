#include "divide/secular_steps.hpp"

namespace eig::impl {

namespace {

struct OneLane {
  static constexpr int kCount = 1;
  static int index() { return 0; }
  static double sum(double x) { return x; }
  static double product(double x) { return x; }
};

}  // namespace

void SolveSecular::cpu() const {
  const auto solve = step == SecularStep::roots     ? solve_position<OneLane, SecularStep::roots>
                     : step == SecularStep::weights ? solve_position<OneLane, SecularStep::weights>
                                                    : solve_position<OneLane, SecularStep::vectors>;
  for (Index position = 0; position < secular.level.n; ++position) solve(secular, turn, position);
}

}  // namespace eig::impl
