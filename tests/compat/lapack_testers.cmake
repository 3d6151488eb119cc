# Runs one of LAPACK's own testers on one of its input files, with the drop-in preloaded.
# Takes LIBRARY, TYPE (s, d, c or z), INPUT (sep, se2 or sg), FOLDERS to look in, SCRATCH and WHOLE.
# LAPACK's block sizes mean nothing to the drop-in, so only the first is run, unless WHOLE is set.
find_program(tester xeigtst${TYPE} PATHS ${FOLDERS} NO_DEFAULT_PATH)
if(NOT tester)
  message("SKIPPED: xeigtst${TYPE} is not installed; on Debian it is in liblapack-test")
  return()
endif()
cmake_path(GET tester PARENT_PATH folder)
string(REPLACE sg ${TYPE}sg input ${INPUT}.in)
file(READ ${folder}/${input} text)
if(NOT WHOLE)
  string(REGEX REPLACE "\n[0-9]+( +Number of values of NB)" "\n1\\1" text "${text}")
endif()
file(WRITE ${SCRATCH}/${TYPE}${WHOLE}_${input} "${text}")

execute_process(COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=${LIBRARY} EIGMG_MIN_N=0 EIGMG_LOG=1
                        EIGMG_HAND_OFF=never ${tester}
                INPUT_FILE ${SCRATCH}/${TYPE}${WHOLE}_${input} OUTPUT_VARIABLE report ERROR_VARIABLE log RESULT_VARIABLE status)
string(REGEX MATCHALL "eigmg: n=" solves "${log}")
list(LENGTH solves solves)
string(REGEX REPLACE "eigmg: (n=|calls of |libeigmg)[^\n]*\n" "" complaints "${log}")
message("${report}${complaints}\n${solves} solves by eigmg")

# The tests of LAPACK's computational routines never call the drop-in, and one fails with some of OpenBLAS's kernels.
# Such a line is excused if the tester prints it without the drop-in too. The drivers' lines never are.
set(computational " [SDCZ]ST2?: +[0-9]+ out of +[0-9]+ tests failed")
if(report MATCHES "${computational}")
  execute_process(COMMAND ${tester} INPUT_FILE ${SCRATCH}/${TYPE}${WHOLE}_${input} OUTPUT_VARIABLE alone)
  string(REGEX MATCHALL "${computational}" excused "${alone}")
  foreach(line IN LISTS excused)
    message("LAPACK alone gives the same:${line}")
    string(REPLACE "${line}" "" report "${report}")
  endforeach()
endif()

set(required "passed the threshold" "End of tests")
if(NOT INPUT STREQUAL sg)  # The generalized drivers' testers have no error exits; lapack_test.c has those.
  list(APPEND required "passed the tests of the error exits" "drivers +passed the threshold")
endif()
foreach(words IN LISTS required)
  if(NOT report MATCHES "${words}")
    message(FATAL_ERROR "the report lacks \"${words}\"")
  endif()
endforeach()
set(drivers_of_sep ev evd evx evr)
set(drivers_of_se2 ev_2stage evd_2stage evx_2stage evr_2stage)
set(drivers_of_sg gv gvd gvx gv_2stage)
foreach(driver IN LISTS drivers_of_${INPUT})
  if(NOT log MATCHES "calls of ${TYPE}(sy|he)${driver}: [1-9]")
    message(FATAL_ERROR "eigmg took no call of ${driver}")
  endif()
endforeach()
if(NOT status EQUAL 0 OR "${report}${complaints}" MATCHES "fail|\\*\\*\\*|INFO *=" OR solves LESS 100)
  message(FATAL_ERROR "${tester} failed on ${input}, or did not use eigmg")
endif()
