// A solve's checkpoint from the outside: whose it is, how large it grows, and when it goes.
#pragma once

#include "call/call.hpp"
#include "plan/resumed.hpp"

namespace eig::impl {

// Runs the solve with the checkpoint that the settings name, if any.
Result solve_with_checkpoint(const Call& call);
void remove_checkpoint(HostGroup& group, const Settings& settings);

// Returns whether eigenvectors are made for the caller or for the check, so that a checkpoint must hold them.
bool saves_vectors(const Call& call);
// Returns the most host memory that the small part of a checkpoint takes in one process.
Index checkpoint_host_bytes(const Call& call);
// Returns nothing unless the solve goes on from a reduction.
std::optional<SavedMethod> saved_method(const Call& call);

}  // namespace eig::impl
