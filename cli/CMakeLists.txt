# Flags, reports and exit statuses, shared with bench_syevd.
eigmg_sources(common_sources common)
add_library(eigmg_program STATIC ${common_sources})
target_include_directories(eigmg_program PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eigmg_program PUBLIC eigmg eigmg_io CLI11::CLI11 fmt::fmt-header-only
                                    PRIVATE nlohmann_json::nlohmann_json)
if(EIGMG_WITH_MPI)
  add_dependencies(eigmg_program eigmg_mpi)
endif()
# Nothing here is timed, and these header-only libraries take twice as long to compile at -O3.
target_compile_options(eigmg_program PUBLIC -O1)

add_executable(eigmg_cli main.cpp commands.cpp destination.cpp matrix_output.cpp outputs.cpp plot.cpp
                         run.cpp selftest.cpp)
set_target_properties(eigmg_cli PROPERTIES OUTPUT_NAME eigmg)
target_link_libraries(eigmg_cli PRIVATE eigmg_program eigmg_host)
