function(eigmg_skipped_test name why)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: ${why}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
endfunction()

if(NOT EIGMG_WITH_MPI)
  eigmg_skipped_test(mpi "no MPI was found")
  return()
endif()

# A test that takes `mpirun -np`. Open MPI must accept root and more processes than cores, and must not spin.
set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
function(eigmg_mpi_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
                  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,tcp OPENBLAS_NUM_THREADS=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 LABELS ${label}
                       PROCESSORS 2 TIMEOUT 600)
endfunction()

add_executable(test_mpi basis_test.cpp checkpoint_test.cpp communicator_test.cpp errors_test.cpp solve_test.cpp)
target_link_libraries(test_mpi PRIVATE eigmg_test_checker eigmg_mpi MPI::MPI_CXX)
foreach(processes 1 2 3 4 6)
  eigmg_mpi_test(mpi${processes}.cpu cpu ${launch} ${processes} $<TARGET_FILE:test_mpi> --backend cpu)
endforeach()
eigmg_mpi_test(mpi.large.cpu cpu ${launch} 2 $<TARGET_FILE:test_mpi> --backend cpu [large] CONFIGURATIONS large)
eigmg_mpi_test(mpi2.cuda cuda ${launch} 2 $<TARGET_FILE:test_mpi> --backend cuda)

if(EIGMG_PROGRAMS)
  add_library(bad_link MODULE bad_link.c)
  target_link_libraries(bad_link PRIVATE MPI::MPI_CXX)
  eigmg_mpi_test(mpi.programs cpu ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh $<TARGET_FILE_DIR:eigmg_cli>
                 $<TARGET_FILE:bad_link> ${launch})
  if(kills)
    eigmg_mpi_test(mpi.kills cpu ${kills} ${launch})
  endif()
endif()

add_executable(test_mpi_c ${PROJECT_SOURCE_DIR}/examples/block_cyclic.c)
target_link_libraries(test_mpi_c PRIVATE eigmg_mpi MPI::MPI_CXX m)
eigmg_mpi_test(mpi.c cpu ${launch} 3 $<TARGET_FILE:test_mpi_c>)

if(TARGET eigmg::fortran)
  find_package(MPI QUIET COMPONENTS Fortran)
endif()
if(MPI_Fortran_HAVE_F90_MODULE)
  add_executable(test_mpi_fortran fortran_test.f90)
  target_link_libraries(test_mpi_fortran PRIVATE eigmg::fortran eigmg_mpi MPI::MPI_Fortran)
  eigmg_mpi_test(mpi.fortran cpu ${launch} 4 $<TARGET_FILE:test_mpi_fortran>)
else()
  eigmg_skipped_test(mpi.fortran "no Fortran compiler with an MPI module was found")
endif()

if(NOT EIGMG_SCALAPACK)
  eigmg_skipped_test(scalapack "no ScaLAPACK was found")
  return()
endif()
add_executable(test_scalapack scalapack_test.cpp)
target_link_libraries(test_scalapack PRIVATE eigmg::scalapack ${EIGMG_SCALAPACK} eigmg_test_checker eigmg MPI::MPI_CXX)
eigmg_mpi_test(scalapack cpu ${launch} 4 $<TARGET_FILE:test_scalapack>)
foreach(tester xssep xdsep xcsep xzsep xdgsep xcgsep xdsyevr xcheevr)
  eigmg_mpi_test(scalapack.${tester} cpu ${CMAKE_CURRENT_SOURCE_DIR}/scalapack_tester.sh ${tester}
                 $<TARGET_FILE:eigmg::scalapack> ${launch})
endforeach()

find_library(EIGMG_ELPA elpa)
if(EIGMG_ELPA)
  add_executable(test_elpa elpa_test.cpp)
  target_link_libraries(test_elpa PRIVATE eigmg::elpa ${EIGMG_ELPA} ${EIGMG_SCALAPACK} eigmg_test_checker eigmg MPI::MPI_CXX)
  eigmg_mpi_test(elpa cpu ${launch} 4 $<TARGET_FILE:test_elpa>)
else()
  eigmg_skipped_test(elpa "no ELPA was found")
endif()

if(EIGMG_PROGRAMS)
  foreach(case espresso espresso_scalapack cp2k gpaw_lcao gpaw_sl gpaw_elpa)
    eigmg_mpi_test(real_programs.${case} cpu ${CMAKE_CURRENT_SOURCE_DIR}/real_programs.sh ${case} $<TARGET_FILE:eigmg_cli>
                   ${data_dir}/../real-codes ${launch} CONFIGURATIONS large)
  endforeach()
endif()
