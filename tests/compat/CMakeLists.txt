add_library(eigmg_test_stand_in MODULE stand_in.c)
set_property(TARGET eigmg_test_stand_in PROPERTY LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(stand_in $<TARGET_FILE:eigmg_test_stand_in>)

eigmg_c_test(lapack lapack_test.c eigmg::lapack Threads::Threads ${CMAKE_DL_LIBS})
# It names no routine that the drop-in lacks, but needs a LAPACK to hand on to.
target_link_libraries(test_lapack PRIVATE -Wl,--no-as-needed ${EIGMG_OPENBLAS})
add_test(NAME lapack COMMAND test_lapack ${stand_in})

foreach(name magma magma64)
  eigmg_c_test(${name} magma_test.c eigmg::${name} ${CMAKE_DL_LIBS})
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
add_test(NAME magma.handing_on COMMAND test_magma ${stand_in})
add_dependencies(test_lapack eigmg_test_stand_in)
add_dependencies(test_magma eigmg_test_stand_in)

if(EIGMG_WITH_MPI AND EIGMG_FOR_OPEN_MPI)
  eigmg_c_test(other_mpi other_mpi_test.c eigmg::elpa ${CMAKE_DL_LIBS})
  add_test(NAME elpa.other_mpi COMMAND test_other_mpi ${stand_in})
  add_dependencies(test_other_mpi eigmg_test_stand_in)
endif()

if(TARGET eigmg::cusolver)
  get_target_property(soname eigmg::cusolver EIGMG_REPLACED)
  add_library(eigmg_test_cusolver SHARED cusolver_stand_in.c)
  set_target_properties(eigmg_test_cusolver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                        PREFIX "" SUFFIX "" OUTPUT_NAME ${soname} C_VISIBILITY_PRESET default)
  target_include_directories(eigmg_test_cusolver SYSTEM PUBLIC ${EIGMG_CUSOLVER_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
  eigmg_c_test(cusolver_routes cusolver_routes_test.c eigmg::cusolver eigmg_test_cusolver)
  # Unlike a RUNPATH, an RPATH comes before any real cuSOLVER in LD_LIBRARY_PATH.
  target_link_options(test_cusolver_routes PRIVATE LINKER:--disable-new-dtags)
  add_test(NAME cusolver.routes COMMAND test_cusolver_routes)
  set_tests_properties(cusolver.routes PROPERTIES ENVIRONMENT EIGMG_LOG=1
                       FAIL_REGULAR_EXPRESSION ": failed: "
                       PASS_REGULAR_EXPRESSION "calls of cusolverDnXsyevd: 3 taken, 8 forwarded")

  eigmg_c_test(cusolver cusolver_test.c eigmg::cusolver CUDA::cusolver CUDA::cudart)
  add_test(NAME cusolver.cuda COMMAND test_cusolver)
  set_tests_properties(cusolver.cuda PROPERTIES SKIP_RETURN_CODE 77 LABELS cuda)
else()
  add_test(NAME cusolver COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: cuSOLVER's drop-in, because its header is missing")
  set_tests_properties(cusolver PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
endif()

# The example that takes N, for runs at orders too large for a test.
add_executable(calls_dsyevd ${PROJECT_SOURCE_DIR}/examples/calls_dsyevd.c)
target_link_libraries(calls_dsyevd PRIVATE eigmg::lapack m)

foreach(type s d c z)
  foreach(input sep se2 sg)
    set(name lapack.${type}${input})
    set(arguments -DLIBRARY=$<TARGET_FILE:eigmg::lapack> -DTYPE=${type} -DINPUT=${input}
        -DFOLDERS=/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/lapack -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}
        -P ${CMAKE_CURRENT_SOURCE_DIR}/lapack_testers.cmake)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} ${arguments})
    add_test(NAME ${name}.large CONFIGURATIONS large COMMAND ${CMAKE_COMMAND} -DWHOLE=ON ${arguments})
    set_tests_properties(${name} ${name}.large PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
  endforeach()
endforeach()

# The system's own NumPy.
add_test(NAME lapack.numpy COMMAND sh -c
  [[/usr/bin/python3 -c 'import numpy' || { echo 'SKIPPED: /usr/bin/python3 has no NumPy'; exit; }
    LD_PRELOAD=$0 EIGMG_MIN_N=0 EIGMG_LOG=1 /usr/bin/python3 "$1"]]
  $<TARGET_FILE:eigmg::lapack> ${CMAKE_CURRENT_SOURCE_DIR}/numpy_caller.py)
set_tests_properties(lapack.numpy PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: "
                     PASS_REGULAR_EXPRESSION "eigmg: n=60 precision=d.*eigmg: n=60 precision=z.*\nright\n")
