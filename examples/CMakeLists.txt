# A project of its own, which uses an installed libeigmg:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.20)
project(eigmg_examples LANGUAGES C CXX)

find_package(eigmg 0.1 REQUIRED)

foreach(example simple honeycomb)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE eigmg::eigmg)
endforeach()

add_executable(lowest_modes lowest_modes.c)
target_link_libraries(lowest_modes PRIVATE eigmg::eigmg m)

if(TARGET eigmg::lapack)
  add_executable(calls_dsyevd calls_dsyevd.c)
  target_link_libraries(calls_dsyevd PRIVATE eigmg::lapack m)
endif()

if(TARGET eigmg::mpi)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(MPI_C_FOUND)
  add_executable(block_cyclic block_cyclic.c)
  target_link_libraries(block_cyclic PRIVATE eigmg::mpi MPI::MPI_C m)
endif()

if(TARGET eigmg::fortran)
  enable_language(Fortran)
  add_executable(vibrating_rod vibrating_rod.f90)
  target_link_libraries(vibrating_rod PRIVATE eigmg::fortran)
endif()
