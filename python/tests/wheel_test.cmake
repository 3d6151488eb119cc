# Runs the example against the package as it is installed. Takes SOURCE, BUILD, SCRATCH and PYTHON.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${SCRATCH} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(run_example site)
  run(${CMAKE_COMMAND} -E env PYTHONPATH=${site} ${PYTHON} ${SOURCE}/examples/vibration.py)
  file(SIZE ${site}/eigmg/py.typed unused)
endfunction()

file(REMOVE_RECURSE ${SCRATCH})
file(MAKE_DIRECTORY ${SCRATCH})
unset(ENV{DESTDIR})

# The files of an ordinary wheel, with its own copy of the library.
run(${CMAKE_COMMAND} --install ${BUILD} --component python --prefix ${SCRATCH}/bundled)
run_example(${SCRATCH}/bundled)
if(EXISTS ${BUILD}/bin/eigmg AND EXISTS ${BUILD}/lib/libeigmg_lapack.so)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${SCRATCH}/bundled ${PYTHON} -m eigmg run --log --min-n 2
                          ${PYTHON} -c "import numpy; numpy.linalg.eigh(numpy.ones((9, 9)))"
                  ERROR_VARIABLE log COMMAND_ERROR_IS_FATAL ANY)
  if(NOT log MATCHES "eigmg: n=9 .*routine=dsyevd")
    message(FATAL_ERROR "the package's drop-in did not take NumPy's call:\n${log}")
  endif()
endif()

# A real wheel, over an installed library so that only the extension is compiled.
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${SCRATCH}/prefix)
run(${PYTHON} -m pip install --quiet --no-index --no-deps --no-build-isolation --target ${SCRATCH}/site ${SOURCE}
    --config-settings cmake.source-dir=python --config-settings cmake.build-type=Debug
    --config-settings cmake.define.CMAKE_CXX_FLAGS_DEBUG=-O0
    --config-settings cmake.define.eigmg_ROOT=${SCRATCH}/prefix)
run_example(${SCRATCH}/site)
file(REMOVE_RECURSE ${SCRATCH})
