# Packs the build, unpacks it elsewhere, and uses it as another project would: by CMake and by pkg-config.
# Takes BUILD, EXAMPLES, SCRATCH, GENERATOR, BINDIR, LIBDIR, PROGRAMS, DROP_INS, and the compilers COMPILER,
# C_COMPILER and FORTRAN, which is empty without the module.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(prefix ${SCRATCH}/moved)
file(REMOVE_RECURSE ${SCRATCH})
unset(ENV{DESTDIR})
run(${CMAKE_CPACK_COMMAND} --config ${BUILD}/CPackConfig.cmake -B ${SCRATCH}/packed -D CPACK_PACKAGE_FILE_NAME=moved)
file(ARCHIVE_EXTRACT INPUT ${SCRATCH}/packed/moved.tar.gz DESTINATION ${SCRATCH})
file(REMOVE_RECURSE ${SCRATCH}/packed)

if(PROGRAMS)
  run(${prefix}/${BINDIR}/eigmg info)
  run(${prefix}/${BINDIR}/bench_syevd -N 50)
endif()

run(${CMAKE_COMMAND} -S ${EXAMPLES} -B ${SCRATCH}/examples -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_C_COMPILER=${C_COMPILER} -DCMAKE_Fortran_COMPILER=${FORTRAN} -Deigmg_ROOT=${prefix} --no-warn-unused-cli)
run(${CMAKE_COMMAND} --build ${SCRATCH}/examples)
run(${SCRATCH}/examples/simple)
run(${SCRATCH}/examples/honeycomb 12)
run(${SCRATCH}/examples/lowest_modes)
if(FORTRAN)
  run(${SCRATCH}/examples/vibrating_rod)
endif()
if(DROP_INS)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env EIGMG_MIN_N=0 EIGMG_LOG=1 ${SCRATCH}/examples/calls_dsyevd 200
                  ERROR_VARIABLE log ECHO_ERROR_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT log MATCHES "eigmg: n=200 ")
    message(FATAL_ERROR "calls_dsyevd did not use eigmg")
  endif()
endif()

find_program(pkg_config NAMES pkg-config pkgconf)
if(pkg_config)
  set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
  execute_process(COMMAND ${pkg_config} --cflags --libs eigmg OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(flags UNIX_COMMAND "${flags}")
  run(${COMPILER} -std=c++20 ${EXAMPLES}/simple.cpp ${flags} -Wl,-rpath,${prefix}/${LIBDIR} -o ${SCRATCH}/simple)
  run(${SCRATCH}/simple)
else()
  message("SKIPPED: eigmg.pc, because pkg-config is not installed")
endif()
file(REMOVE_RECURSE ${SCRATCH})
