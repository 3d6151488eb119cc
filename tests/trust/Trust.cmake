# test_trust has the library linked in, so that the linker can send some of its calls to trust/injector.cpp.
file(STRINGS trust/injector.cpp wrapped REGEX "^EIG_WRAP")
list(TRANSFORM wrapped REPLACE "^EIG_WRAP\\(([A-Za-z0-9_]+),.*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS trust/injector.cpp)
eigmg_test(trust LARGE eigmg_test_checker eigmg_api)
target_link_options(test_trust PRIVATE ${wrapped})
set_tests_properties(trust.cuda PROPERTIES RUN_SERIAL ON)  # It watches the whole card's free memory.

add_test(NAME trust.restart COMMAND test_trust [restart])
set_tests_properties(trust.restart PROPERTIES PASS_REGULAR_EXPRESSION "second case ran" FAIL_REGULAR_EXPRESSION FAILED)

if(EIGMG_WITH_CUDA AND EIGMG_PROGRAMS)
  add_library(old_driver MODULE trust/old_driver.c)
  set_target_properties(old_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY old_driver)
  add_library(stray_write MODULE trust/stray_write.c)
  target_link_libraries(stray_write PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(stray_write PROPERTIES LIBRARY_OUTPUT_DIRECTORY stray_write)

  set(fails_with ${CMAKE_CURRENT_LIST_DIR}/fails_with.sh)
  set(bench $<TARGET_FILE:bench_syevd> --backend cuda -N 2048 --reduction two-stage --nowarmup)
  add_test(NAME trust.old_driver COMMAND ${fails_with} 3 "driver is too old: it supports CUDA 11.4"
    ${CMAKE_COMMAND} -E env --modify LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:old_driver> ${bench})
  add_test(NAME trust.stray_write COMMAND ${fails_with} 4 "band_reduction.*cudaErrorIllegalAddress"
    env LD_PRELOAD=$<TARGET_FILE:stray_write> ${bench})
  set_tests_properties(trust.stray_write PROPERTIES SKIP_RETURN_CODE 77 LABELS cuda)
endif()

# The cases of all those programs in one, for scripts/test --one-process.
add_executable(test_all EXCLUDE_FROM_ALL)
foreach(folder ${layers} generalized solve call trust)
  target_sources(test_all PRIVATE $<TARGET_OBJECTS:test_${folder}>)
endforeach()
target_link_libraries(test_all PRIVATE eigmg_test_checker eigmg_api eigmg_test_data)
target_link_options(test_all PRIVATE ${wrapped})
set_target_properties(test_all PROPERTIES LINKER_LANGUAGE CXX)
