find_package(Python REQUIRED COMPONENTS Interpreter)

foreach(backend cpu cuda)
  add_test(NAME python.${backend} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider
           ${CMAKE_CURRENT_SOURCE_DIR} --backend ${backend})
  set_tests_properties(python.${backend} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${backend} TIMEOUT 1200
                       ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endforeach()

add_test(NAME python.wheel COMMAND ${CMAKE_COMMAND}
  -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/wheel
  -DPYTHON=${Python_EXECUTABLE} -P ${CMAKE_CURRENT_SOURCE_DIR}/wheel_test.cmake)
