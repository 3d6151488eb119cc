add_library(eigmg_generator STATIC generator.cpp)
target_include_directories(eigmg_generator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eigmg_generator PUBLIC eigmg_io)

# The simulation runs the stages themselves, which libeigmg does not export.
eigmg_sources(simulation_sources simulation)
add_library(eigmg_simulation STATIC ${simulation_sources})
target_include_directories(eigmg_simulation PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eigmg_simulation PRIVATE eigmg_solve eigmg_io eigmg)

add_executable(bench_syevd bench_syevd.cpp flags.cpp lapack.cpp runner.cpp)
target_link_libraries(bench_syevd PRIVATE eigmg_program eigmg_generator eigmg_simulation eigmg_lapack)
if(EIGMG_WITH_CUDA)
  target_sources(bench_syevd PRIVATE cuda/card.cpp)
  target_link_libraries(bench_syevd PRIVATE CUDA::cudart CUDA::cusolver)
else()
  target_sources(bench_syevd PRIVATE no_card.cpp)
endif()

# It times single kernels, which libeigmg does not export.
file(GLOB kernel_sources CONFIGURE_DEPENDS bench_kernels*.cpp)
if(kernel_sources)
  add_executable(bench_kernels ${kernel_sources})
  target_link_libraries(bench_kernels PRIVATE eigmg_backtransform eigmg_iteration CLI11::CLI11 fmt::fmt-header-only)
  target_compile_options(bench_kernels PRIVATE -O1)
endif()

if(EIGMG_SCALAPACK)
  add_executable(bench_scalapack bench_scalapack.cpp)
  target_link_libraries(bench_scalapack PRIVATE eigmg::scalapack ${EIGMG_SCALAPACK} eigmg_settings eigmg_lapack MPI::MPI_CXX)
endif()
