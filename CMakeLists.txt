cmake_minimum_required(VERSION 3.25)
project(eigmg VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Multi-GPU dense eigensolver for symmetric and Hermitian matrices")

option(EIGMG_CUDA "Build the CUDA backend if the toolkit is found" ON)
option(EIGMG_PROGRAMS "Build eigmg and the benchmarks" ON)
if(SKBUILD)  # A wheel holds the library alone.
  set(outside_wheel OFF)
else()
  set(outside_wheel ON)
endif()
option(EIGMG_DROP_INS "Build the stand-ins for LAPACK and MAGMA" ${outside_wheel})
option(EIGMG_FORTRAN "Build the Fortran module if a compiler is found" ${outside_wheel})
option(EIGMG_PYTHON "Build the Python package, which needs nanobind" OFF)
option(EIGMG_MPI "Build libeigmg_mpi if MPI is found" ${outside_wheel})
option(EIGMG_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(EIGMG_WERROR "Treat warnings as errors" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Mpi.cmake)
add_subdirectory(src)

if(EIGMG_WITH_MPI)
  add_subdirectory(src/mpi)
endif()

if(EIGMG_DROP_INS)
  enable_language(C)
  add_subdirectory(src/compat)
endif()

if(EIGMG_FORTRAN)
  include(CheckLanguage)
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
    add_subdirectory(fortran)
  else()
    message(STATUS "eigmg: no Fortran compiler, so no Fortran module")
    unset(CMAKE_Fortran_COMPILER CACHE)  # Look again next time.
  endif()
endif()

if(EIGMG_PROGRAMS OR EIGMG_TESTS)
  find_package(ZLIB REQUIRED)
  # The static library is preferred, so that the programs run where libcsv is not installed.
  find_library(EIGMG_CSV NAMES libcsv.a csv REQUIRED)
  find_path(EIGMG_CSV_INCLUDE csv.h REQUIRED)
  add_subdirectory(cli/io)
endif()

if(EIGMG_PROGRAMS)
  find_package(CLI11 2.1 REQUIRED)
  find_package(fmt 8 REQUIRED)
  find_package(nlohmann_json 3.9 REQUIRED)
  add_subdirectory(cli)
  add_subdirectory(bench)
endif()

include(cmake/Install.cmake)

if(EIGMG_PYTHON)
  add_subdirectory(python)
endif()

if(EIGMG_TESTS)
  enable_language(C)
  enable_testing()
  add_subdirectory(tests)
endif()
