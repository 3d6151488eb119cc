#include "common/launch.hpp"

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "core/error.hpp"

namespace eig::program {

namespace {

std::optional<Processes>& launched_processes() {
  static std::optional<Processes> processes;
  return processes;
}

// Open MPI's mpirun, MPICH's and Intel's mpiexec, and srun each say how many processes they have started.
bool wants_mpi() {
  if (const char* const forced = std::getenv("EIGMG_MPI"); forced != nullptr && *forced != '\0') {
    const std::string_view text = forced;
    if (text != "0" && text != "1")
      impl::fail(ErrorCode::invalid_argument, "EIGMG_MPI takes 0 or 1, not \"", text, '"');
    return text == "1";
  }
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* const count = std::getenv(name)) return std::atoi(count) > 1;
  }
  return false;
}

}  // namespace

const std::optional<Processes>& launched() { return launched_processes(); }

void join_launched(int argc, const char* const* argv) {
  if (!wants_mpi()) return;
  try {
    launched_processes() = Processes::join_job();
  } catch (const Error& error) {
    impl::fail(error.code(), error.what(), "; with EIGMG_MPI=0 each works on its own");
  }
  if (launched()->size() == 1 && std::getenv("EIGMG_MPI") == nullptr) {
    impl::fail(ErrorCode::communication,
               "several processes were launched, but MPI sees only one: use this MPI's own "
               "mpirun, or srun with --mpi=pmix; with EIGMG_MPI=0 each works on its own");
  }

  if (!is_first_process()) std::cerr.setstate(std::ios::failbit);
  launched()->run_collectively([&] {
    if (!is_first_process() && std::freopen("/dev/null", "w", stdout) == nullptr) {
      impl::fail(ErrorCode::io, "cannot open /dev/null");
    }
    std::string arguments;
    for (int k = 1; k < argc; ++k) arguments.append(argv[k]).push_back('\n');
    launched()->require_same(arguments);
  });
}

void leave_launched() { launched_processes().reset(); }

}  // namespace eig::program
