// The solver behind libeigmg_cusolver. Only a build with cuSOLVER's header defines it.
#pragma once

#include "compat/solver/arguments.hpp"

namespace eig::compat {

// Answers a call or a size query, as compat/cusolver_entry.h describes.
eigmg_answer answer_for_cusolver(const Arguments& call) noexcept;

}  // namespace eig::compat
