// Solving a drop-in's calls on the one solver that the process shares.
#pragma once

#include <optional>

#include "compat/call.hpp"
#include "eig/options.hpp"

namespace eig::compat {

// Returns whether n < EIGMG_MIN_N.
bool is_small(Index n) noexcept;

// Returns whether the library that is replaced should take the call, and can.
inline bool is_small(const Call& call) { return is_small(call.n) && call.work_is_countable(); }

// Returns the options of the environment, for the whole spectrum. It refuses a malformed EIGMG_MIN_N too.
Options environment_options();

// What MAGMA's caller says about devices. The environment overrides it.
struct Gpus {
  Index count = 1;
  int only = 0;  // The device, if the count is 1.
};

struct Outcome {
  Index count = 0;  // The number of eigenpairs.
  std::optional<ErrorCode> failure = std::nullopt;
  Index leading_minor = 0;
};

// Solves a legal call, for one thread at a time. `info` cannot name the cause of a failure, so that goes to
// standard error under the name `routine`, and the eigenvalues become NaN for callers that do not look.
Outcome solve(const char* routine, const Call& call, const Gpus& gpus = {}) noexcept;

}  // namespace eig::compat
