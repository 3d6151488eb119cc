# MPI, which is optional, and ScaLAPACK, which only a test and a benchmark link.
set(EIGMG_WITH_MPI OFF)
if(EIGMG_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
  set(EIGMG_WITH_MPI ${MPI_CXX_FOUND})
endif()
message(STATUS "eigmg: MPI ${EIGMG_WITH_MPI}")

if(EIGMG_WITH_MPI AND EIGMG_DROP_INS)
  find_library(EIGMG_SCALAPACK NAMES scalapack scalapack-openmpi scalapack-mpich)
endif()
