// The one table of options. It serves Options::set(), the environment, the programs' flags, Python's
// arguments and the comparison among processes.
#pragma once

#include "plan/settings.hpp"

namespace eig::impl {

// Returns a line for each option that all processes must give alike.
std::string describe_shared_options(const Options& options);

}  // namespace eig::impl
