// From a call to the plan of its solve, within the memory that is free.
#pragma once

#include "call/check_copies.hpp"
#include "call/result.hpp"
#include "plan/plan.hpp"
#include "runtime/memory_budget.hpp"

namespace eig::impl {

class Planner {
 public:
  // All processes construct one together. It divides the host's memory, or refuses.
  explicit Planner(const Call& call);

  // Runs `body` on every rank with the plan, unless the matrix is empty. It first fills in the parts of
  // `outcome` that the plan decides.
  void run(Result::Details& outcome, const std::function<void(Rank&, const Machine&, const Plan&)>& body);

  // The stages include the full check, if that will run.
  [[nodiscard]] StageTimes forecast_stages(const Plan& plan, const Machine& machine) const;

  Problem problem;
  bool checking;
  CheckCopies copies;
  MemoryBudget budget;

 private:
  bool try_kept_memory();
  void divide_host();
  [[nodiscard]] Plan plan_for(const Machine& machine) const;
  [[nodiscard]] Index peak_bytes(const Plan& plan, const Machine& machine) const;

  const Call& call_;
  std::optional<Plan> kept_plan_;  // It fits the memory that earlier calls have left.
};

}  // namespace eig::impl
