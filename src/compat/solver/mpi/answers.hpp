// The drop-ins that the solver with MPI serves.
#pragma once

#include "compat/solver/arguments.hpp"

namespace eig::compat {

eigmg_answer answer_scalapack(const Arguments& call) noexcept;
eigmg_answer answer_elpa(const Arguments& call) noexcept;

}  // namespace eig::compat
