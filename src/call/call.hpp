// The calls of the library, on a context. Each is collective, and its operands have passed admit().
#pragma once

#include "access/matrix_ref.hpp"
#include "call/result.hpp"
#include "checkpoint/folder.hpp"
#include "core/by_type.hpp"
#include "plan/plan.hpp"
#include "runtime/context.hpp"

namespace eig::impl {

struct Call {
  Context& context;
  const Settings& settings;
  ScalarType type;
  Operands operands;
  Task task = Task::solve;
  CheckpointFolder* checkpoint = nullptr;  // Only the solve of A has one.

  [[nodiscard]] Index n() const { return operands.a.rows; }
};

// It takes the dropped directions as they are in the operands; see metric_call.hpp.
Result run_solve(const Call& call);
Result::Details estimate_solve(const Call& call);
// The operands' `u` is an input here, with a column for each value.
Accuracy check_pairs(const Call& call, std::span<const double> values);

}  // namespace eig::impl
