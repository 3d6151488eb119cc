// What a call settles before any work: that all processes ask for the same, and that its arrays can be used.
#pragma once

#include "call/call.hpp"

namespace eig::impl {

// All processes call this together. `name` is that of the Solver's method.
void admit(const std::string& name, const Call& call);

}  // namespace eig::impl
