find_package(Catch2 REQUIRED)

eigmg_sources(support_sources support)
add_library(eigmg_test_support STATIC ${support_sources})
target_include_directories(eigmg_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eigmg_test_support PUBLIC eigmg_runtime Catch2::Catch2)
target_compile_options(eigmg_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O1>)

# For tests that read public matrices through support/data.hpp.
cmake_path(SET data_dir NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/data)
add_library(eigmg_test_data INTERFACE)
target_compile_definitions(eigmg_test_data INTERFACE EIGMG_DATA_DIR="${data_dir}")
target_link_libraries(eigmg_test_data INTERFACE eigmg_io ZLIB::ZLIB)

# The judge and the harness of whole solves. A program links the library of its choice after it.
set(checker_sources solve/checker.cpp solve/harness.cpp solve/relative.cpp)
add_library(eigmg_test_checker STATIC ${checker_sources})
target_link_libraries(eigmg_test_checker PUBLIC eigmg_test_support)

# One program for each folder, run once on each backend. It exits with 77 when it cannot run here.
# With LARGE it has cases tagged [.large], which only `ctest -C large` runs.
function(eigmg_test folder)
  cmake_parse_arguments(PARSE_ARGV 1 test "CPU_ONLY;LARGE" "" "")
  eigmg_sources(sources ${folder})
  list(REMOVE_ITEM sources ${checker_sources})
  if(NOT sources)
    return()
  endif()
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE eigmg_test_support ${test_UNPARSED_ARGUMENTS})
  set(backends cpu)
  if(NOT test_CPU_ONLY)
    list(APPEND backends cuda)
  endif()
  foreach(backend ${backends})
    add_test(NAME ${folder}.${backend} COMMAND test_${folder} --backend ${backend})
    set_tests_properties(${folder}.${backend} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${backend} TIMEOUT 1200)
    if(test_LARGE)
      add_test(NAME ${folder}.large.${backend} CONFIGURATIONS large COMMAND test_${folder} --backend ${backend} [large])
      set_tests_properties(${folder}.large.${backend} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${backend} TIMEOUT 7200)
    endif()
  endforeach()
endfunction()

set(layers host device blas dist storage access symv_kernels tridiag divide backtransform iteration verify)
foreach(layer ${layers})
  eigmg_test(${layer} eigmg_${layer})
endforeach()
eigmg_test(generalized eigmg_verify)
eigmg_test(function eigmg_function eigmg_verify)
eigmg_test(solve LARGE eigmg_test_checker eigmg eigmg_test_data)
eigmg_test(checkpoint eigmg_test_checker eigmg eigmg_checkpoint)
target_compile_definitions(test_checkpoint PRIVATE EIGMG_FORMAT1_DIR="${CMAKE_CURRENT_SOURCE_DIR}/checkpoint/format1")
eigmg_test(call eigmg_api)
eigmg_test(api CPU_ONLY eigmg)
eigmg_test(io CPU_ONLY eigmg_test_data)

if(EIGMG_PROGRAMS)
  eigmg_test(programs eigmg_io nlohmann_json::nlohmann_json)
  target_compile_definitions(test_programs PRIVATE EIGMG_BIN_DIR="$<TARGET_FILE_DIR:eigmg_cli>")
  add_dependencies(test_programs eigmg_cli bench_syevd)
  if(EXISTS /usr/bin/python3)
    set(kills /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/programs/kills_test.py $<TARGET_FILE_DIR:eigmg_cli>)
    add_test(NAME kills COMMAND ${kills})
    set_tests_properties(kills PROPERTIES TIMEOUT 600)
  else()
    add_test(NAME kills COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: programs that are killed, because Python is missing")
    set_tests_properties(kills PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
  endif()
  if(EIGMG_WITH_HDF5 AND EXISTS /usr/bin/python3)
    add_test(NAME hdf5 COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/programs/hdf5_test.py $<TARGET_FILE:eigmg_cli>)
    set_tests_properties(hdf5 PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  else()
    add_test(NAME hdf5 COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: HDF5 files, because libhdf5 or Python is missing")
    set_tests_properties(hdf5 PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
  endif()
endif()

eigmg_test(fork CPU_ONLY eigmg)

include(trust/Trust.cmake)

# A test in C. It runs on a GPU if there is one.
function(eigmg_c_test name source)
  add_executable(test_${name} ${source})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE ${ARGN} m)
  target_compile_options(test_${name} PRIVATE -O1 -Wall -Wextra -Wpedantic $<$<BOOL:${EIGMG_WERROR}>:-Werror>)
endfunction()

eigmg_c_test(c_interface api/c_interface_test.c eigmg)
target_compile_definitions(test_c_interface PRIVATE EIGMG_VERSION="${PROJECT_VERSION}")
add_test(NAME c_interface COMMAND test_c_interface)

if(EIGMG_DROP_INS)
  add_subdirectory(compat)
  if(EIGMG_PROGRAMS)
    add_dependencies(test_programs calls_dsyevd)
  endif()
  set(drop_ins $<TARGET_FILE:eigmg::lapack> $<TARGET_FILE:eigmg::magma> $<TARGET_FILE:eigmg::magma64>)
  if(TARGET eigmg::cusolver)
    list(APPEND drop_ins $<TARGET_FILE:eigmg::cusolver>)
  endif()
endif()

if(TARGET eigmg::fortran)
  add_executable(test_fortran fortran/module_test.f90)
  target_link_libraries(test_fortran PRIVATE eigmg::fortran)
  target_compile_options(test_fortran PRIVATE -O0)
  add_test(NAME fortran COMMAND test_fortran)
  add_test(NAME fortran.stop COMMAND test_fortran stop)
  set_tests_properties(fortran.stop PROPERTIES PASS_REGULAR_EXPRESSION "eigmg: uplo must be")
else()
  add_test(NAME fortran COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: the Fortran module is not built")
  set_tests_properties(fortran PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
endif()

add_subdirectory(docs)
add_subdirectory(mpi)
add_test(NAME mpi_detection COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/mpi_detection_test.sh
  ${CMAKE_COMMAND} ${CMAKE_GENERATOR} ${CMAKE_CXX_COMPILER})
set_tests_properties(mpi_detection PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)

add_test(NAME symbols COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJDUMP=${CMAKE_OBJDUMP}
  -DLIBRARY=$<TARGET_FILE:eigmg> "-DDROP_INS=${drop_ins}" -P ${CMAKE_CURRENT_SOURCE_DIR}/install/symbols_test.cmake)

if(EIGMG_PYTHON)
  add_subdirectory(../python/tests python)
else()
  add_test(NAME python COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: the Python package, because EIGMG_PYTHON is off")
  set_tests_properties(python PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
endif()

add_test(NAME install COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DEXAMPLES=${PROJECT_SOURCE_DIR}/examples
  -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/install -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER}
  -DBINDIR=${CMAKE_INSTALL_BINDIR} -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DPROGRAMS=${EIGMG_PROGRAMS}
  -DDROP_INS=${EIGMG_DROP_INS} -DC_COMPILER=${CMAKE_C_COMPILER}
  -DFORTRAN=$<$<TARGET_EXISTS:eigmg::fortran>:${CMAKE_Fortran_COMPILER}>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/install/install_test.cmake)
