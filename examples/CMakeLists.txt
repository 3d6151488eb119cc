# A project of its own, which uses an installed libeigmg:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.20)
project(eigmg_examples LANGUAGES CXX)

find_package(eigmg 0.1 REQUIRED)

foreach(example simple honeycomb)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE eigmg::eigmg)
endforeach()
