# Installs the build, moves the prefix, and uses it as another project would: by CMake and by pkg-config.
# Takes BUILD, EXAMPLES, SCRATCH, GENERATOR, COMPILER, BINDIR, LIBDIR and PROGRAMS.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(prefix ${SCRATCH}/moved)
file(REMOVE_RECURSE ${SCRATCH})
unset(ENV{DESTDIR})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${SCRATCH}/prefix)
file(RENAME ${SCRATCH}/prefix ${prefix})

if(PROGRAMS)
  run(${prefix}/${BINDIR}/eigmg info)
  run(${prefix}/${BINDIR}/bench_syevd -N 50)
endif()

run(${CMAKE_COMMAND} -S ${EXAMPLES} -B ${SCRATCH}/examples -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER}
    -Deigmg_ROOT=${prefix})
run(${CMAKE_COMMAND} --build ${SCRATCH}/examples)
run(${SCRATCH}/examples/simple)
run(${SCRATCH}/examples/honeycomb 12)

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
