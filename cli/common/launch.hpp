// The programs under mpirun or srun. Without a launcher there is one process, and MPI is not loaded.
#pragma once

#include "dist/processes.hpp"

namespace eig::program {

// Starts MPI if a launcher has started several processes, and refuses arguments that differ among them.
// Only the first process prints from then on.
void join_launched(int argc, const char* const* argv);
// After the last solver has ended.
void leave_launched();

// Null for a process on its own.
const std::shared_ptr<impl::Processes>& launched();

inline bool is_first_process() { return !launched() || launched()->rank() == 0; }

// What this throws in one process, it throws in all.
inline void in_every_process(const std::function<void()>& work) {
  launched() ? launched()->together(work) : work();
}

}  // namespace eig::program
