// The programs under mpirun or srun. Without a launcher there is one process, and MPI is not loaded.
#pragma once

#include <optional>

#include "eig/processes.hpp"

namespace eig::program {

// Starts MPI if a launcher has started several processes, and refuses arguments that differ among them.
// Only the first process prints from then on.
void join_launched(int argc, const char* const* argv);
// Ends MPI, if it was started. The last solver must have ended.
void leave_launched();

// Returns the processes of a launched job, or nothing for a process on its own.
const std::optional<Processes>& launched();
// Returns the launched processes, or else this process alone.
inline Processes processes() { return launched() ? *launched() : Processes(); }

inline bool is_first_process() { return !launched() || launched()->rank() == 0; }

}  // namespace eig::program
