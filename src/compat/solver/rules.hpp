// LAPACK's and MAGMA's rules for a driver's arguments. The solver needs no workspace, but callers rely on its
// sizes.
#pragma once

#include "compat/solver/arguments.hpp"

namespace eig::compat {

// Returns the name of the first illegal argument that is not a length, or null.
const char* first_illegal(const Arguments& call);

// Returns the name of the first length that is too short, or null.
const char* first_short_length(const Arguments& call);

// Returns whether the least workspace can be counted in 32 bits. A larger one is reported as 1, and any
// length will then do, which spares the caller hundreds of gigabytes.
bool work_is_countable(const Arguments& call);

// Puts the least sizes at the start of the work arrays.
void report_sizes(const Arguments& call);

// Returns whether the replaced routine has sizes of its own, which only it can tell.
bool has_tuned_workspace(const Arguments& call);

}  // namespace eig::compat
