// The public functions of libeigmg_mpi.
#include "capi/handle.hpp"
#include "driver/details.hpp"
#include "eig/eigmg_mpi.h"
#include "eig/mpi.hpp"
#include "mpi/mpi_link.hpp"

eig::Solver eig::mpi_solver(MPI_Comm communicator, const Options& options) {
  return Solver(impl::on_processes(options, impl::processes_of(communicator)));
}

eigmg_solver* eigmg_mpi_create(MPI_Comm communicator) {
  try {
    std::shared_ptr<eig::impl::Processes> processes = eig::impl::processes_of(communicator);
    eigmg_solver* const solver = eigmg_create();
    if (solver != nullptr) solver->processes = std::move(processes);
    return solver;
  } catch (const std::exception&) {
    return nullptr;
  }
}

eigmg_solver* eigmg_mpi_create_fortran(MPI_Fint communicator) {
  return eig::impl::mpi_is_running() ? eigmg_mpi_create(MPI_Comm_f2c(communicator)) : nullptr;
}
